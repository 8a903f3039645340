package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/fill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/planner"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/writer"
)

// rowReader is nil for a source that leaves no value out.
func (m *Mirror) rowReader() source.RowReader {
	reader, _ := m.options.Source.(source.RowReader)
	return reader
}

// mustQueue reports whether a batch lacks values, or must stay behind one that does.
func (m *Mirror) mustQueue(t *table, batch *row.Batch) bool {
	return m.rowReader() != nil && (t.feed.incomplete.MemoryBytes() > 0 || fill.Needed(batch, t.feed.plan.UnreadFields))
}

// queue holds a batch back until the next barrier, or until the queues are too large.
func (m *Mirror) queue(t *table, batch *row.Batch) error {
	trust := fill.AllRows
	switch {
	case t.copy == nil || t.copy.ready(m.position):
		t.feed.incomplete.ForgetFilled()
	case t.copy.passed(m.position):
		trust = fill.UnfilledRows
	case t.copy.end != nil && t.copy.err == nil:
		trust = fill.StayingRows
	default:
		trust = fill.NoRows
	}
	if err := t.feed.prepareKeys(batch); err != nil {
		return err
	}
	doubt, err := m.doubt(t, batch)
	if err != nil {
		return err
	}
	if err := t.feed.incomplete.Add(batch, trust, doubt); err != nil {
		return err
	}
	m.incomplete[t] = struct{}{}
	if m.waitingBytes() > m.options.BufferBytes/4 {
		return m.fillEach()
	}
	return nil
}

// doubt says which of a table's updates the mirror cannot complete.
func (m *Mirror) doubt(t *table, batch *row.Batch) (fill.Doubt, error) {
	columns, err := m.cascadeColumns(t)
	unsure := t.feed.behind() || t.feed.ahead(m.position)
	switch {
	case !t.feed.plan.Whole, derivesFromLeftOut(t.feed.plan, batch), len(columns) > 0 && (unsure || t.copy != nil && !t.copy.ready(m.position)):
		return fill.EveryRow, err
	case unsure, t.lacksRows():
		return fill.MovedRows, err
	default:
		return fill.NoDoubt, err
	}
}

// derivesFromLeftOut reports whether a generated value may be due from an omitted one that the mirror does not keep.
func derivesFromLeftOut(plan *planner.Plan, batch *row.Batch) bool {
	if plan.Transform == nil {
		return false
	}
	var derives, lacks bool
	for field := range batch.Columns {
		states := batch.Columns[field].States
		derives = derives || slices.Contains(states, row.Derived)
		lacks = lacks || slices.Contains(states, row.Missing) && !plan.Holds(field)
	}
	return derives && lacks
}

// fillEach empties every queue, and may be called inside a delivery. Its error is fatal.
func (m *Mirror) fillEach() error {
	for _, t := range sorted(maps.Keys(m.incomplete)) {
		if err := m.outdateOnError(t, m.fillValues(t)); err != nil {
			return err
		}
	}
	return nil
}

// fillValues writes the changes that wait, and the rows that are doubtful.
func (m *Mirror) fillValues(t *table) error {
	delete(m.incomplete, t)
	f := t.feed
	err := f.incomplete.Drain(
		func(keys *row.Batch, found func(*row.Batch) error) error { return m.findInMirror(t, keys, found) },
		func(keys *row.Batch, found func(*row.Batch) error) error { return m.findInSource(t, keys, found) },
		func(rows *row.Batch) error {
			if deriver, ok := m.options.Source.(source.Deriver); ok {
				if err := m.askSource(func(ctx context.Context) error { return deriver.Derive(ctx, f.plan.Table, rows) }); err != nil {
					return err
				}
			}
			return f.rewrite(rows)
		}, f.doubtful)
	if err != nil {
		return fmt.Errorf("fill in the values that the log left out: %w", err)
	}
	return m.readDoubtful(t)
}

// view opens the rows that the table's trees and its copy have so far.
func (m *Mirror) view(t *table) (*writer.View, error) {
	var copied []paimon.Entry
	if t.copy != nil {
		copied = t.copy.reader.Files()
	}
	return t.feed.trees.View(m.inbox.ctx, copied)
}

func (m *Mirror) findInMirror(t *table, keys *row.Batch, found func(*row.Batch) error) error {
	// The feed's own router and projection are in use while rows are found.
	projection := t.feed.plan.Projection()
	keys = projection.KeysToSink(keys)
	routes, err := router.New(t.feed.plan.Schema).Split(keys)
	if err != nil {
		return err
	}
	view, err := m.view(t)
	if err != nil {
		return err
	}
	defer view.Close()
	for _, route := range routes {
		if err := view.Lookup(m.inbox.ctx, route.Bucket, keys, route.Rows, func(rows *row.Batch) error { return found(projection.ToSource(rows)) }); err != nil {
			return err
		}
	}
	return nil
}

// findInSource is one more read of the copy, whose end therefore moves past it.
func (m *Mirror) findInSource(t *table, keys *row.Batch, found func(*row.Batch) error) error {
	head, err := m.readSource(func(ctx context.Context) error {
		return m.rowReader().ReadRows(ctx, t.feed.plan.Table, keys, func(rows *row.Batch) error {
			if err := t.feed.prepareKeys(rows); err != nil {
				return err
			}
			return found(rows)
		})
	})
	if err != nil {
		return err
	}
	if t.copy.passed(m.position) {
		t.copy.lastFill = head
	} else {
		t.copy.earlyFill = head
		t.feed.incomplete.ForgetFilled()
	}
	return nil
}
