{{- if .Values.monitoring.dashboard -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cdc-sinkd.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  cdc-sinkd.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
