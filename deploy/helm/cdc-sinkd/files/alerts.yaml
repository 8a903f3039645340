# Prometheus rules for every cdc-sinkd pipeline. The label job must tell pipelines apart.
groups:
  - name: cdc-sinkd
    rules:
      - alert: CdcSinkdLagging
        expr: max by (job) (cdc_sinkd_lag_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanizeDuration }} behind its source"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdlagging
      # A pipeline that is retired on purpose stops firing after a day.
      - alert: CdcSinkdDown
        expr: max by (job) (max_over_time(cdc_sinkd_raft_leader[1d])) unless max by (job) (cdc_sinkd_raft_leader) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader, or no node that answers"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkddown
      - alert: CdcSinkdNodeDown
        expr: up == 0 and on (job) max by (job) (cdc_sinkd_raft_leader) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdnodedown
      - alert: CdcSinkdTableParked
        expr: max by (job, table) (cdc_sinkd_table_state{state="parked"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} of {{ $labels.job }} is parked"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdtableparked
      - alert: CdcSinkdCopyStuck
        expr: max by (job) (cdc_sinkd_tables{state="copying"}) > 0 and sum by (job) (rate(cdc_sinkd_rows_total{operation="copy"}[15m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has tables to copy and copies no rows"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdcopystuck
      # The lag is a quarter of the retention, however long that is.
      - alert: CdcSinkdBinlogExpiring
        expr: min by (job) (cdc_sinkd_binlog_time_left_seconds) < 3 * max by (job) (cdc_sinkd_lag_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has {{ $value | humanizeDuration }} until the source may purge the binlog that it needs"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdbinlogexpiring
      - alert: CdcSinkdWalRetained
        expr: max by (job) (cdc_sinkd_retained_wal_bytes) > 10 * 1024 ^ 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Postgres keeps {{ $value | humanize1024 }}B of WAL for {{ $labels.job }}"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdwalretained
      - alert: CdcSinkdErrors
        expr: sum by (job, class) (increase(cdc_sinkd_errors_total{class!="table"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} keeps meeting errors of the class {{ $labels.class }}"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkderrors
      - alert: CdcSinkdStalling
        expr: sum by (job, cause) (rate(cdc_sinkd_stall_seconds_total[15m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} waits for {{ $labels.cause }} most of the time"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdstalling
      # A series starts at its first loss, which increase() would miss.
      - alert: CdcSinkdValuesLost
        expr: sum by (job, table) (cdc_sinkd_lossy_values_total unless cdc_sinkd_lossy_values_total offset 1h == cdc_sinkd_lossy_values_total) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.table }} of {{ $labels.job }} had values that Paimon cannot hold"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdvalueslost
      - alert: CdcSinkdReloadRefused
        expr: sum by (job) (increase(cdc_sinkd_reloads_total{result="refused"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} refused its edited pipeline file"
          runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdreloadrefused
