package deploy_test

import (
	"regexp"
	"strings"
	"testing"
)

// Both jobs lag and have a node down, and only the release's own may raise its alerts.
const twoJobs = `rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'cdc_sinkd_lag_seconds{job="lake/shop-cdc-sinkd"}', values: 900x20}
      - {series: 'cdc_sinkd_lag_seconds{job="lake/crm-cdc-sinkd"}', values: 900x20}
      - {series: 'cdc_sinkd_raft_leader{job="lake/shop-cdc-sinkd"}', values: 1x20}
      - {series: 'cdc_sinkd_raft_leader{job="lake/crm-cdc-sinkd"}', values: 1x20}
      - {series: 'up{job="lake/shop-cdc-sinkd"}', values: 0x20}
      - {series: 'up{job="lake/crm-cdc-sinkd"}', values: 0x20}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="lake/shop-cdc-sinkd"}', value: 2}]
`

func TestAReleaseAlertsOnlyOnItsOwnJob(t *testing.T) {
	t.Parallel()
	spec := at(render(t, "shop", shopFile, everything), "PrometheusRule spec")
	rules, dir := string(toJSON(t, spec)), t.TempDir()
	if got, want := strings.Count(rules, `"alert":`), strings.Count(readFile(t, chart, "files/alerts.yaml"), "- alert:"); got != want {
		t.Errorf("the release has %d alerts of %d", got, want)
	}
	for _, series := range regexp.MustCompile(`cdc_sinkd_\w+(\{job=)?`).FindAllStringSubmatch(rules, -1) {
		if series[1] == "" {
			t.Errorf("%s is of any job", series[0])
		}
	}
	writeFile(t, dir, "rules.yaml", rules)
	mustOutput(t, dir, nil, program(t, "prometheus", "promtool"), "test", "rules", writeFile(t, dir, "test.yaml", twoJobs))
}
