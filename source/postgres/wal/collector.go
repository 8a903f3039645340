package wal

import (
	"context"
	"errors"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// misfit is an error that concerns one table, and is healed by copying it again.
type misfit string

func (m misfit) Error() string { return string(m) }

// collector holds what the next delivery will carry.
type collector struct {
	changes []source.Changes
	// filled has the watches that have a batch in changes.
	filled []*watch
	// gaps has the watches whose Gap is yet to be delivered, and displaced the tables whose
	// watch has gone to another name.
	gaps      []*watch
	displaced []source.TableID
	// bytes is about the size of changes. grown is at least the memory of all watches' batches.
	bytes int
	grown int64
}

// recycle takes back the last delivery's batches, and lets all go once they hold too much memory.
func (c *collector) recycle(watches map[uint32]*watch, limit int64) {
	for _, changes := range c.changes {
		c.grown += int64(changes.Rows.MemoryBytes())
		changes.Rows.Reset()
	}
	for _, w := range c.filled {
		w.used = 0
	}
	clear(c.changes)
	clear(c.filled)
	c.changes, c.filled, c.bytes = c.changes[:0], c.filled[:0], 0
	if c.grown > max(limit, 2*partialBytes) {
		for _, w := range watches {
			w.batches = nil
		}
		c.grown = 0
	}
}

// batchFor returns the watch's open batch, which it adds to the delivery if it is new.
func (c *collector) batchFor(w *watch) *row.Batch {
	if w.open != nil {
		return w.open
	}
	if w.used == 0 {
		c.filled = append(c.filled, w)
	}
	if w.used == len(w.batches) {
		w.batches = append(w.batches, row.NewBatch(row.Types(w.table.Fields)))
	} else {
		c.grown -= int64(w.batches[w.used].MemoryBytes()) // recycle counts it again
	}
	w.open = w.batches[w.used]
	w.used++
	c.changes = append(c.changes, source.Changes{Table: w.table.ID, Rows: w.open})
	return w.open
}

// closeBatch completes the watch's open batch with its generated columns.
func (s *stream) closeBatch(ctx context.Context, w *watch) error {
	batch := w.open
	if batch == nil {
		return nil
	}
	w.open = nil
	var err error
	for _, g := range w.generated {
		if err == nil {
			err = s.persist(ctx, func() error { return g.compute(ctx, s.log.options.Pool, &batch.Columns[g.field], batch.Len()) })
			s.out.bytes += len(batch.Columns[g.field].Data)
		}
		g.reset()
	}
	if err != nil {
		batch.Reset()
	}
	return s.blame(w, err)
}

func (s *stream) closeBatches(ctx context.Context) error {
	for _, w := range s.out.filled {
		if err := s.closeBatch(ctx, w); err != nil {
			return err
		}
	}
	s.out.changes = slices.DeleteFunc(s.out.changes, func(changes source.Changes) bool {
		empty := changes.Rows.Len() == 0
		if empty {
			s.out.grown += int64(changes.Rows.MemoryBytes())
		}
		return empty
	})
	return nil
}

// blame turns a misfit into a Gap, and returns any other error.
func (s *stream) blame(w *watch, err error) error {
	if cause, ok := errors.AsType[misfit](err); ok {
		s.giveUp(w, string(cause))
		return nil
	}
	return err
}

// giveUp drops the table's changes until the end of the transaction, where a Gap says so.
func (s *stream) giveUp(w *watch, cause string) {
	if w.gap == "" {
		w.gap, s.out.gaps = cause, append(s.out.gaps, w)
	}
	s.forgetNetted(w)
}

func (s *stream) reportGaps() {
	for _, w := range s.out.gaps {
		notice := source.Notice{Kind: source.Gap, Table: w.table.ID, Cause: w.gap}
		// A transaction that became visible late is news, though the watch's position covers it.
		if s.position.lsn > w.after.lsn {
			notice.At = s.position
		}
		s.delivery.Notices, w.gap = append(s.delivery.Notices, notice), ""
	}
	for _, id := range s.out.displaced {
		s.delivery.Notices = append(s.delivery.Notices, source.Notice{Kind: source.Altered, Table: id, Cause: "it was renamed"})
	}
	s.out.gaps, s.out.displaced = nil, nil
}
