{{- if .Values.monitoring.prometheusRule -}}
{{- /* Every series is narrowed to this release, so that two releases never raise one alert twice. */ -}}
{{- $rules := .Files.Get "files/alerts.yaml" | fromYaml -}}
{{- $narrowed := printf `${1}{job=%q,${2}}` (include "cdc-sinkd.job" .) -}}
{{- range $rules.groups }}
  {{- range .rules }}
    {{- $_ := regexReplaceAll `\b(cdc_sinkd_\w+|up)\b(?:\{([^}]*)\})?` .expr $narrowed | replace ",}" "}" | set . "expr" }}
  {{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "cdc-sinkd.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}
