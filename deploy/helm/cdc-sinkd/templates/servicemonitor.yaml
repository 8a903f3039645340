{{- if .Values.monitoring.serviceMonitor -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "cdc-sinkd.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "cdc-sinkd.selector" . | nindent 6 }}
  endpoints:
    - port: http
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "cdc-sinkd.job" . | quote }}}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
      {{- with .Values.http.token }}
      authorization:
        credentials: {{ toJson . }}
      {{- end }}
      {{- with .Values.http.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "cdc-sinkd.host" $ }}
        ca:
          secret: {name: {{ quote . }}, key: ca.crt}
      {{- end }}
{{- end }}
