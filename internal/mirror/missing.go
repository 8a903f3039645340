package mirror

import (
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/internal/fill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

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
	if err := t.feed.router.PrepareKeys(batch); err != nil {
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
		m.fillAll()
	}
	return nil
}

// fillAll empties every queue. A failure of the writer itself shows again at the next checkpoint.
func (m *Mirror) fillAll() {
	for t := range m.incomplete {
		if err := m.fill(t); err != nil {
			m.outdate(t, err.Error(), false)
		}
	}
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
	// The feed's own router is in use while rows are found.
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
		if err := view.Lookup(m.inbox.ctx, route.Bucket, keys, route.Rows, found); err != nil {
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
		if err := t.feed.router.PrepareKeys(rows); err != nil {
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
