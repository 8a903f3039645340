rule_files: [helm/cdc-sinkd/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the leader's lag counts, and a follower's NaN does not
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_lag_seconds{job="shop", instance="a"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'cdc_sinkd_lag_seconds{job="shop", instance="b"}', values: 0+60x12 1}
      - {series: 'cdc_sinkd_lag_seconds{job="idle", instance="c"}', values: 0x13}
    alert_rule_test:
      - {eval_time: 10m, alertname: CdcSinkdLagging}
      - eval_time: 12m
        alertname: CdcSinkdLagging
        exp_alerts:
          - exp_labels: {job: shop, severity: critical}
            exp_annotations:
              summary: shop is 12m 0s behind its source
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdlagging
      - {eval_time: 13m, alertname: CdcSinkdLagging}

  - name: a pipeline that stops answering is down
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_raft_leader{job="shop", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="shop", instance="a"}', values: 1 1 0x30}
    alert_rule_test:
      - {eval_time: 6m, alertname: CdcSinkdDown}
      - eval_time: 20m
        alertname: CdcSinkdDown
        exp_alerts:
          - exp_labels: {job: shop, severity: critical}
            exp_annotations:
              summary: shop has no leader, or no node that answers
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkddown
      - {eval_time: 20m, alertname: CdcSinkdNodeDown}

  - name: a failover is a lost node, until no other leads
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_raft_leader{job="shop", instance="a"}', values: 1 1 stale}
      - {series: 'cdc_sinkd_raft_leader{job="shop", instance="b"}', values: 0 0 1x20 0x10}
      - {series: 'up{job="shop", instance="a"}', values: 1 1 0x30}
      - {series: 'up{job="other", instance="x"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: CdcSinkdDown}
      - eval_time: 20m
        alertname: CdcSinkdNodeDown
        exp_alerts:
          - exp_labels: {job: shop, instance: a, severity: warning}
            exp_annotations:
              summary: a of shop does not answer
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdnodedown
      - eval_time: 30m
        alertname: CdcSinkdDown
        exp_alerts:
          - exp_labels: {job: shop, severity: critical}
            exp_annotations:
              summary: shop has no leader, or no node that answers
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkddown

  - name: a parked table fires, and a paused one does not
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_table_state{job="shop", table="shop.orders", state="parked"}', values: 1x6 stale}
      - {series: 'cdc_sinkd_table_state{job="shop", table="shop.notes", state="paused"}', values: 1x9}
    alert_rule_test:
      - eval_time: 6m
        alertname: CdcSinkdTableParked
        exp_alerts:
          - exp_labels: {job: shop, table: shop.orders, severity: warning}
            exp_annotations:
              summary: shop.orders of shop is parked
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdtableparked
      - {eval_time: 8m, alertname: CdcSinkdTableParked}

  - name: a long copy is stuck only once it reads nothing
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_tables{job="shop", state="copying"}', values: 1x120}
      - {series: 'cdc_sinkd_rows_total{job="shop", table="shop.orders", operation="copy"}', values: 0+100x60 6000x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: CdcSinkdCopyStuck}
      - eval_time: 110m
        alertname: CdcSinkdCopyStuck
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations:
              summary: shop has tables to copy and copies no rows
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdcopystuck

  - name: the binlog's time runs out
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_lag_seconds{job="shop"}', values: 0+60x30}
      - {series: 'cdc_sinkd_binlog_time_left_seconds{job="shop"}', values: 3600-60x30}
    alert_rule_test:
      - {eval_time: 15m, alertname: CdcSinkdBinlogExpiring}
      - eval_time: 30m
        alertname: CdcSinkdBinlogExpiring
        exp_alerts:
          - exp_labels: {job: shop, severity: critical}
            exp_annotations:
              summary: shop has 30m 0s until the source may purge the binlog that it needs
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdbinlogexpiring

  - name: WAL piles up
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_retained_wal_bytes{job="shop"}', values: 0+1073741824x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: CdcSinkdWalRetained}
      - eval_time: 30m
        alertname: CdcSinkdWalRetained
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations:
              summary: Postgres keeps 30GiB of WAL for shop
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdwalretained

  - name: errors fire when they go on
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_errors_total{job="shop", class="warehouse"}', values: 0+1x30}
      - {series: 'cdc_sinkd_errors_total{job="shop", class="source"}', values: 0 5x30}
      - {series: 'cdc_sinkd_errors_total{job="shop", class="table"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: CdcSinkdErrors
        exp_alerts:
          - exp_labels: {job: shop, class: warehouse, severity: warning}
            exp_annotations:
              summary: shop keeps meeting errors of the class warehouse
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkderrors

  - name: stalls fire when they take most of the time
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_stall_seconds_total{job="shop", cause="compaction"}', values: 0+45x60}
      - {series: 'cdc_sinkd_stall_seconds_total{job="shop", cause="memory"}', values: 0+10x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: CdcSinkdStalling
        exp_alerts:
          - exp_labels: {job: shop, cause: compaction, severity: warning}
            exp_annotations:
              summary: shop waits for compaction most of the time
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdstalling

  - name: the first lost value fires for an hour
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_lossy_values_total{job="shop", table="shop.orders"}', values: _x5 1x90}
    alert_rule_test:
      - eval_time: 10m
        alertname: CdcSinkdValuesLost
        exp_alerts:
          - exp_labels: {job: shop, table: shop.orders, severity: info}
            exp_annotations:
              summary: shop.orders of shop had values that Paimon cannot hold
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdvalueslost
      - {eval_time: 80m, alertname: CdcSinkdValuesLost}

  - name: a refused reload fires
    interval: 1m
    input_series:
      - {series: 'cdc_sinkd_reloads_total{job="shop", result="refused"}', values: 0x5 1x5}
      - {series: 'cdc_sinkd_reloads_total{job="shop", result="applied"}', values: 0+1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: CdcSinkdReloadRefused}
      - eval_time: 8m
        alertname: CdcSinkdReloadRefused
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations:
              summary: shop refused its edited pipeline file
              runbook_url: https://github.com/cdc-sinkd/cdc-sinkd/blob/main/docs/runbook.md#cdcsinkdreloadrefused
