package e2e_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestMetricsCountRowsCommitsAndLag(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.MariaDB, notesTable), testbed.Settings{"daemon/checkpoint.interval": "100ms"})
	metrics := m.serveMetrics()
	daemon := m.startDaemon()
	m.awaitEqual(daemon, "notes")
	m.awaitMetric(daemon, metrics, "cdc_sinkd_rows_total", notesRows)
	commits := m.awaitMetric(daemon, metrics, "cdc_sinkd_commit_duration_seconds_count", 1)

	m.exec("INSERT INTO notes SELECT 100 + i, 'new' FROM " + testbed.Series(500))
	m.awaitEqual(daemon, "notes")
	if rows := m.awaitMetric(daemon, metrics, "cdc_sinkd_rows_total", notesRows+500); rows != notesRows+500 {
		t.Errorf("cdc_sinkd_rows_total is %v after %d copied rows and 500 inserts", rows, notesRows)
	}
	m.awaitMetric(daemon, metrics, "cdc_sinkd_commit_duration_seconds_count", commits+1)
	m.awaitMetric(daemon, metrics, "cdc_sinkd_lag_seconds", 0)

	// A daemon that cannot reach its source must not go on claiming to be current.
	m.source.Stop(t)
	m.must(daemon.Await(func() error {
		lag, err := metrics.Sum("cdc_sinkd_lag_seconds")
		if err == nil && lag < 3 { // NaN, for unknown, will do
			err = fmt.Errorf("the lag is %v with the source down", lag)
		}
		return err
	}))
}

func (m *mirror) serveMetrics() testbed.Metrics {
	m.t.Helper()
	metrics, err := m.ServeMetrics()
	m.must(err)
	return metrics
}

// awaitMetric returns a metric once it has reached a value.
func (m *mirror) awaitMetric(daemon *testbed.Command, metrics testbed.Metrics, name string, atLeast float64) (sum float64) {
	m.t.Helper()
	m.must(daemon.Await(func() (err error) {
		if sum, err = metrics.Sum(name); err == nil && (sum < atLeast || math.IsNaN(sum)) {
			err = fmt.Errorf("%s is %v, want at least %v", name, sum, atLeast)
		}
		return err
	}))
	return sum
}
