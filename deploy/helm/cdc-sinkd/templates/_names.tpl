{{- define "cdc-sinkd.name" -}}
{{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- end }}

{{/* The alerts and the dashboard tell pipelines apart by this label. */}}
{{- define "cdc-sinkd.job" -}}
{{ .Release.Namespace }}/{{ include "cdc-sinkd.name" . }}
{{- end }}

{{- define "cdc-sinkd.host" -}}
{{ include "cdc-sinkd.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "cdc-sinkd.claim" -}}
{{ .Values.warehouse.existingClaim | default (printf "%s-warehouse" (include "cdc-sinkd.name" .)) }}
{{- end }}

{{- define "cdc-sinkd.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "cdc-sinkd.labels" -}}
{{ include "cdc-sinkd.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* It ends in the labels, so that a template can add to them. */}}
{{- define "cdc-sinkd.metadata" -}}
name: {{ include "cdc-sinkd.name" . }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "cdc-sinkd.labels" . | nindent 2 }}
{{- end }}
