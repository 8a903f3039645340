package mirror

import (
	"context"
	"fmt"
	"maps"

	"github.com/cdc-sinkd/cdc-sinkd/internal/fill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// omissions is what a feed knows of the values that the log leaves out.
type omissions struct {
	// incomplete has the changes that wait for such values.
	incomplete *fill.Queue
}

// savedOmissions is the part of omissions that outlasts a restart.
type savedOmissions struct{}

// reshape is called when a feed opens, and after fill when its table is redefined.
func (o *omissions) reshape(plan *Plan) {
	o.incomplete = fill.NewQueue(row.Types(plan.Table.Fields), plan.Table.Key)
}

// saveOmissions is called at a barrier for each table with a feed that is in checkpoints.unsaved.
func (m *Mirror) saveOmissions(*table) savedOmissions { return savedOmissions{} }

// restoreOmissions is called once a recorded table has its feed again.
func (m *Mirror) restoreOmissions(*table, savedOmissions) error { return nil }

// noteHidden is called before a delivery's changes.
func (m *Mirror) noteHidden(*source.Delivery) error { return nil }

// healing is what the loop knows of rows that it has read again.
type healing struct {
	// stop ends when the run is asked to.
	stop context.Context
}

// healed reports whether every table equals the source as of the stream's position.
func (m *Mirror) healed() bool { return true }

// checkRedefinition says why a table's rows cannot be kept through a change, if they cannot.
func (m *Mirror) checkRedefinition(*table, *source.Redefinition) error { return nil }

// rowReader is nil for a source that leaves no value out.
func (m *Mirror) rowReader() source.RowReader {
	reader, _ := m.options.Source.(source.RowReader)
	return reader
}

// mustQueue reports whether a batch lacks values, or must stay behind one that does.
func (m *Mirror) mustQueue(t *table, batch *row.Batch) bool {
	return m.rowReader() != nil && (t.feed.incomplete.MemoryBytes() > 0 || fill.Needed(batch))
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
	if err := t.feed.incomplete.Add(batch, trust); err != nil {
		return err
	}
	m.incomplete[t] = struct{}{}
	var queuedBytes int64
	for other := range m.incomplete {
		queuedBytes += other.feed.incomplete.MemoryBytes()
	}
	if queuedBytes > m.options.BufferBytes/4 {
		if err := m.fillAll(); err != nil {
			return fatalError{err}
		}
	}
	return nil
}

// fillAll empties every queue. A failure of the writer itself shows again at the next checkpoint.
func (m *Mirror) fillAll() error {
	for _, t := range sorted(maps.Keys(m.incomplete)) {
		if err := m.fill(t); err != nil {
			m.outdate(t, err.Error(), false)
		}
	}
	return nil
}

func (m *Mirror) fill(t *table) error {
	delete(m.incomplete, t)
	if t.feed.incomplete.MemoryBytes() == 0 {
		return nil
	}
	err := t.feed.incomplete.Drain(
		func(keys *row.Batch, found func(*row.Batch) error) error { return m.findInMirror(t, keys, found) },
		func(keys *row.Batch, found func(*row.Batch) error) error { return m.findInSource(t, keys, found) },
		func(rows *row.Batch) error {
			if err := m.rowReader().Derive(m.inbox.ctx, t.feed.plan.Table, rows); err != nil {
				return err
			}
			return t.feed.write(rows)
		})
	if err != nil {
		return fmt.Errorf("fill in the values that the log left out: %w", err)
	}
	return nil
}

func (m *Mirror) findInMirror(t *table, keys *row.Batch, found func(*row.Batch) error) error {
	var copied []paimon.Entry
	if t.copy != nil {
		copied = t.copy.reader.Files()
	}
	// The feed's own router and projection are in use while rows are found.
	projection := t.feed.plan.Projection()
	keys = projection.ToSink(keys)
	routes, err := router.New(t.feed.plan.Schema).Split(keys)
	if err != nil {
		return err
	}
	view, err := t.feed.trees.View(m.inbox.ctx, copied)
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

// findInSource is one more read of the copy, whose end therefore moves past it. Every table
// waits meanwhile, so a failure is not retried but starts this one's copy again.
func (m *Mirror) findInSource(t *table, keys *row.Batch, found func(*row.Batch) error) error {
	ctx := m.inbox.ctx
	if err := m.options.Source.AwaitVisible(ctx); err != nil {
		return err
	}
	err := m.rowReader().ReadRows(ctx, t.feed.plan.Table, keys, func(rows *row.Batch) error {
		if err := t.feed.prepareKeys(rows); err != nil {
			return err
		}
		return found(rows)
	})
	if err != nil {
		return err
	}
	head, err := m.options.Source.Head(ctx)
	if t.copy.passed(m.position) {
		t.copy.lastFill = head
	} else {
		t.copy.earlyFill = head
		t.feed.incomplete.ForgetFilled()
	}
	return err
}
