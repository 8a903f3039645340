package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/writer"
)

// Vitals is a running mirror at the moment of a scrape.
type Vitals struct {
	Report status.Report
	Writer writer.Load
	// Backlog is nil while it is not known.
	Backlog *source.Backlog
	// Checkpointed is when the last record was written.
	Checkpointed time.Time
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("cdc_sinkd_"+name, help, labels, nil)
}

var (
	lagBytes       = describe("lag_bytes", "The source's log past the published position.")
	purgeSeconds   = describe("binlog_time_left_seconds", "Least time until the server may purge the binlog that is still needed.")
	tablesByState  = describe("tables", "Tables, by state.", "state")
	tableState     = describe("table_state", "1 for each table that is copying, paused or parked.", "table", "state")
	copyRows       = describe("copy_rows", "Rows that a running copy has read.", "table")
	copyEstimate   = describe("copy_estimated_rows", "Rows that a running copy has to read in all, by the server's statistics.", "table")
	checkpointTime = describe("last_checkpoint_timestamp_seconds", "When the last checkpoint was taken. An idle pipeline takes none.")
	sortedRuns     = describe("sorted_runs_max", "The most sorted runs in any bucket that has taken changes.")
	compactionDebt = describe("compaction_debt_bytes", "Size of the files that due and running compactions have to merge.")
	bufferBytes    = describe("buffer_bytes", "Changes that are held in memory or being flushed.")
)

// vitals collects from the mirror that is running, if any. So a follower has none of these series.
type vitals struct{ read atomic.Pointer[func() Vitals] }

// Watch makes scrapes ask read, until the returned function is called.
func (m *Metrics) Watch(read func() Vitals) (stop func()) {
	m.vitals.read.Store(&read)
	return func() { m.vitals.read.CompareAndSwap(&read, nil) }
}

func (*vitals) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		lagBytes, purgeSeconds, tablesByState, tableState, copyRows, copyEstimate, checkpointTime, sortedRuns, compactionDebt, bufferBytes,
	} {
		out <- desc
	}
}

func (c *vitals) Collect(out chan<- prometheus.Metric) {
	read := c.read.Load()
	if read == nil {
		return
	}
	v := (*read)()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	gauge(sortedRuns, float64(v.Writer.MostRuns))
	gauge(compactionDebt, float64(v.Writer.DebtBytes))
	gauge(bufferBytes, float64(v.Writer.BufferBytes))
	gauge(checkpointTime, float64(v.Checkpointed.UnixMilli())/1000)
	if b := v.Backlog; b != nil {
		gauge(lagBytes, float64(b.Bytes))
		// A file is purged by the time of its last write, which is no earlier than the published position's.
		if lag := v.Report.LagSeconds; b.Retention > 0 && lag != nil {
			gauge(purgeSeconds, b.Retention.Seconds()-*lag)
		}
	}

	counts := map[tablestate.State]int{
		tablestate.Copying: 0, tablestate.Streaming: 0, tablestate.Paused: 0, tablestate.Parked: 0, tablestate.Dropped: 0,
	}
	// Dots can make two tables' names read alike, and a repeated series would fail the whole scrape.
	named := map[string]bool{}
	for _, t := range v.Report.Tables {
		if counts[t.State]++; t.State == tablestate.Streaming || t.State == tablestate.Dropped || named[t.Source] {
			continue
		}
		named[t.Source] = true
		gauge(tableState, 1, t.Source, string(t.State))
		if t.Copy != nil {
			gauge(copyRows, float64(t.Copy.Rows), t.Source)
			gauge(copyEstimate, float64(t.Copy.EstimatedRows), t.Source)
		}
	}
	for state, count := range counts {
		gauge(tablesByState, float64(count), string(state))
	}
}
