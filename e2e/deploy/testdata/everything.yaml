# Three nodes, with every optional part of the chart.
replicas: 3
cluster:
  secret: {name: keys, key: cluster}
secretFiles: [db]
warehouse: {existingClaim: shared, accessMode: ReadWriteMany}
image: {repository: team/cdc-sinkd, tag: "1.0", pullSecrets: [pull]}
resources:
  limits: {memory: 1.5Gi}
http:
  token: {name: keys, key: token}
  tlsSecret: web
networkPolicy:
  enabled: true
  httpFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
monitoring:
  serviceMonitor: true
  prometheusRule: true
  labels: {release: prometheus}
  dashboard: true
podSecurityContext: {runAsUser: 1000680000, runAsGroup: null}
podAnnotations: {team: data}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: data, operator: Exists}]
