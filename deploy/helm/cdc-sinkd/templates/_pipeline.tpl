{{/*
The pipeline file that the pods read: the user's text, with the chart's keys put into its daemon
block. It is never written from parsed YAML, which would turn 0123 into 83.
*/}}
{{- define "cdc-sinkd.pipeline" -}}
{{- $text := regexReplaceAll `\s*$` .Values.pipeline "" | printf "%s\n" }}
{{- $keys := include "cdc-sinkd.daemonKeys" . }}
{{- $opening := `(?m)^daemon:[ \t]*(#.*)?\r?\n` }}
{{- if regexMatch $opening $text }}
  {{- $around := regexSplit $opening $text 2 }}
  {{- $firstKey := regexFind `(?m)^ *[^\s#]` (last $around) }}
  {{- $depth := regexFind `^ *` $firstKey | len | default 2 }}
  {{- $text = print (first $around) (regexFind $opening $text) (indent $depth $keys) "\n" (last $around) }}
{{- else }}
  {{- $text = print $text "daemon:\n" (indent 2 $keys) "\n" }}
{{- end }}
{{- include "cdc-sinkd.checkEdit" (list .Values.pipeline $keys $text) }}
{{- $text }}
{{- end }}

{{- define "cdc-sinkd.daemonKeys" -}}
memory: {{ include "cdc-sinkd.memoryMiB" . }}MiB
state.dir: /var/lib/cdc-sinkd
http.listen: ":9470"
{{- if .Values.http.token }}
http.token: ${file:/etc/cdc-sinkd/http-token}
{{- end }}
{{- if .Values.http.tlsSecret }}
http.tls.certificate: /etc/cdc-sinkd/tls.crt
http.tls.key: /etc/cdc-sinkd/tls.key
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
cluster:
  node: ${env:POD_NAME}
  listen: ":9471"
  secret: ${file:/etc/cdc-sinkd/cluster-secret}
  peers:
    {{- range until (int .Values.replicas) }}
    {{- $pod := printf "%s-%d" (include "cdc-sinkd.name" $) . }}
    {{ $pod }}: {{ $pod }}.{{ include "cdc-sinkd.host" $ }}:9471
    {{- end }}
{{- end }}
{{- end }}

{{/* The process may take daemon.memory and a quarter, which leaves an eighth of the limit spare. */}}
{{- define "cdc-sinkd.memoryMiB" -}}
{{- $limit := .Values.resources.limits.memory }}
{{- $unit := regexFind `[A-Za-z]+$` $limit }}
{{- $bytes := mulf (trimSuffix $unit $limit) (get (dict "M" 1e6 "G" 1e9 "Mi" 1048576 "Gi" 1073741824) $unit) }}
{{- $mebibytes := div (int64 $bytes) 1048576 }}
{{- if lt $mebibytes 128 }}
  {{- fail (printf "resources.limits.memory is %s, which is too little; set at least 128Mi" $limit) }}
{{- end }}
{{- div (mul $mebibytes 7) 10 }}
{{- end }}
