{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cdc-sinkd.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cdc-sinkd.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9471}]
      from:
        - podSelector:
            matchLabels:
              {{- include "cdc-sinkd.selector" . | nindent 14 }}
    {{- /* A rule with an empty list would admit everyone. */}}
    {{- with .Values.networkPolicy.httpFrom }}
    - ports: [{port: 9470}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
