apiVersion: v1
kind: Service
metadata:
  {{- include "cdc-sinkd.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # Nodes find each other, and Prometheus finds them, ready or not.
  publishNotReadyAddresses: true
  selector:
    {{- include "cdc-sinkd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9470, targetPort: http}
    {{- if gt (int .Values.replicas) 1 }}
    - {name: cluster, port: 9471, targetPort: cluster}
    {{- end }}
