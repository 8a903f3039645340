package writer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
)

// Cut is all the rows between two barriers, on their way to files.
type Cut struct {
	// Sequence is the highest sequence number used up to the barrier.
	Sequence int64
	writer   *Writer
	tables   []cutTable
}

type cutTable struct {
	table  *Table
	fate   fate
	base   []paimon.Entry
	epochs map[*bucket]*epoch
	// schema is the one at the barrier, and evolved those that led to it and are not published.
	schema  *paimon.Schema
	evolved []*paimon.Schema
	paused  bool
}

// Outcome is what a cut did to one table.
type Outcome struct {
	Table  paimon.TableName
	Schema *paimon.Schema
	// Evolved has the schemas to publish before the files, oldest first.
	Evolved []*paimon.Schema
	// Held is all that a paused table holds back.
	Held *Held
	// Private says that Added lists every file of a copy's trees, none to be published yet.
	Private bool
	// Replace says that Added lists every file of the table from now on.
	Replace bool
	Added   []paimon.Entry
	// CompactBefore and CompactAfter concern only files of earlier cuts.
	CompactBefore, CompactAfter []paimon.Entry
	// Garbage was never published, and may be deleted once this cut is recorded.
	Garbage []paimon.Entry
}

// Barrier starts flushing every buffer. Writing may go on at once.
func (w *Writer) Barrier() *Cut {
	for _, b := range slices.SortedFunc(maps.Keys(w.buffered), compareBuckets) {
		b.flush()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cutting = true
	cut := &Cut{Sequence: w.sequence, writer: w}
	for t := range w.unreported {
		taken := cutTable{table: t, fate: t.next, base: t.base, epochs: map[*bucket]*epoch{}}
		taken.schema, taken.evolved, taken.paused = t.options.Schema, t.evolved, t.pausing && t.next == appended
		if !taken.paused {
			t.evolved = nil
		}
		for _, b := range t.buckets {
			b.epoch.ended = true
			taken.epochs[b], b.epoch = b.epoch, &epoch{}
		}
		cut.tables = append(cut.tables, taken)
		if t.next == promoted {
			t.next, t.base = appended, nil
		}
		if t.next != withheld && !taken.paused {
			delete(w.unreported, t)
		}
	}
	slices.SortFunc(cut.tables, func(a, b cutTable) int { return compareTables(a.table, b.table) })
	return cut
}

// Work is ordered, so that a seed can replay a run.
func compareTables(a, b *Table) int { return cmp.Compare(a.number, b.number) }

func compareBuckets(a, b *bucket) int {
	return cmp.Or(compareTables(a.table, b.table), a.files.Bucket.Compare(b.files.Bucket))
}

// Wait returns once the cut's files are durable. A table has at most one outcome to publish.
func (c *Cut) Wait() ([]Outcome, error) {
	w := c.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.progress.Broadcast()
	defer func() { w.cutting = false }()
	replaced := map[paimon.TableName]bool{}
	for _, taken := range c.tables {
		for _, e := range taken.epochs {
			for e.tasks > 0 {
				w.progress.Wait()
			}
		}
		if taken.fate == promoted {
			replaced[taken.table.options.Name] = true
		}
	}
	if w.failure != nil {
		return nil, w.failure
	}
	outcomes := make([]Outcome, len(c.tables))
	for i, taken := range c.tables {
		outcomes[i] = taken.settle(replaced[taken.table.options.Name])
	}
	return outcomes, nil
}

// settle moves the flushed runs into the trees. mu must be held.
func (c cutTable) settle(replaced bool) Outcome {
	t := c.table
	outcome := Outcome{Table: t.options.Name, Schema: c.schema, Private: c.fate == withheld, Replace: c.fate == promoted}
	switch {
	case c.paused:
		// What is published with it is compactions from before the pause.
		outcome.Schema, outcome.Held = t.settled, &Held{Schemas: c.evolved}
	case c.fate == promoted:
		t.setBase(c.base)
		outcome.Evolved = c.evolved
	case c.fate == appended || c.fate == finished:
		outcome.Evolved = c.evolved
	}
	t.settled = c.schema
	wasHolding := t.holding
	t.holding = c.paused
	for _, b := range slices.SortedFunc(maps.Values(t.buckets), compareBuckets) {
		var flushed []paimon.DataFile
		if e := c.epochs[b]; e != nil {
			flushed = e.runs()
		}
		compacted := b.compacted
		b.compacted = lsm.Result{}

		var added, garbage []paimon.DataFile
		if wasHolding {
			garbage, compacted = compacted.Obsolete(), lsm.Result{}
			if !c.paused {
				flushed = append(b.release(), flushed...)
			}
		} else if c.paused {
			b.hold()
		}
		b.tree.Add(flushed)

		switch {
		case c.fate == withheld || c.fate == promoted:
			added, garbage = b.tree.Files(), compacted.Obsolete()
		case c.fate == abandoned:
			garbage = append(b.tree.Files(), compacted.Obsolete()...)
		case c.fate == discarded || replaced:
			garbage = slices.Concat(garbage, flushed, compacted.Written())
		default:
			if c.paused {
				outcome.Held.Files = append(outcome.Held.Files, b.files.Entries(b.tree.Files())...)
			} else {
				added = flushed
			}
			outcome.CompactBefore = append(outcome.CompactBefore, b.files.Entries(compacted.Before)...)
			outcome.CompactAfter = append(outcome.CompactAfter, b.files.Entries(compacted.After)...)
		}
		outcome.Added = append(outcome.Added, b.files.Entries(added)...)
		outcome.Garbage = append(outcome.Garbage, b.files.Entries(garbage)...)
		b.compactIfDue()
	}
	return outcome
}

// setBase turns private trees into visible ones. mu must be held.
func (t *Table) setBase(base []paimon.Entry) {
	runs := lsm.ByBucket(base)
	for id := range runs {
		t.bucket(id)
	}
	for id, b := range t.buckets {
		b.tree.SetBase(runs[id])
	}
	t.options.Private = false
}
