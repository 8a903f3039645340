package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// RowCounter counts one table's rows.
type RowCounter struct {
	copied, inserted, updated, deleted prometheus.Counter
	total                              *atomic.Int64
}

// Rows returns a table's counter.
func (m *Metrics) Rows(table source.TableID) RowCounter {
	counter := func(operation string) prometheus.Counter { return m.rows.WithLabelValues(table.String(), operation) }
	return RowCounter{counter("copy"), counter("insert"), counter("update"), counter("delete"), &m.rowsRead}
}

// RowsRead sums the counters of all tables, forgotten ones too.
func (m *Metrics) RowsRead() int64 { return m.rowsRead.Load() }

// Forget removes the series of a table that is no longer mirrored.
func (m *Metrics) Forget(table source.TableID) {
	labels := prometheus.Labels{"table": table.String()}
	m.rows.DeletePartialMatch(labels)
	m.lossyValues.DeletePartialMatch(labels)
}

// Copied counts rows read by a copy.
func (c RowCounter) Copied(rows int) {
	c.copied.Add(float64(rows))
	c.total.Add(int64(rows))
}

// Streamed counts a batch of changes.
func (c RowCounter) Streamed(batch *row.Batch) {
	var counts [row.Delete + 1]int
	for _, op := range batch.Ops {
		counts[op]++
	}
	c.inserted.Add(float64(counts[row.Insert]))
	c.updated.Add(float64(counts[row.UpdateAfter]))
	c.deleted.Add(float64(counts[row.Delete]))
	c.total.Add(int64(batch.Len() - counts[row.UpdateBefore]))
}
