{{- /* A Secret, in case the file has a password written into it. */ -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "cdc-sinkd.name" . }}-pipeline
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "cdc-sinkd.labels" . | nindent 4 }}
data:
  pipeline.yaml: {{ include "cdc-sinkd.pipeline" . | b64enc }}
