package writer

import (
	"errors"
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
)

// bucket is one tree, with the rows on their way into it.
type bucket struct {
	table *Table
	// files names and removes files. Reading and writing need the schema of the moment.
	files *lsm.Files

	// These belong to the writer's calling goroutine.
	buffer      *lsm.Buffer
	bufferBytes int64

	epoch *epoch
	tree  *lsm.Tree
	// visible is the published tree, while tree takes the rows of a paused table.
	visible    *lsm.Tree
	compacting bool
	// compacted is what compactions have changed since the last cut.
	compacted lsm.Result
}

func (b *bucket) append(batch *row.Batch, rows []uint32) {
	w := b.table.writer
	if b.buffer == nil {
		b.buffer = lsm.NewBuffer(b.table.options.Schema.Types())
		w.buffered[b] = struct{}{}
	}
	grown := b.buffer.Append(batch, rows)
	w.bufferedBytes.Add(grown)
	b.bufferBytes += grown
}

func (b *bucket) takeBuffer() (*lsm.Buffer, int64) {
	w, buffer, size := b.table.writer, b.buffer, b.bufferBytes
	b.buffer, b.bufferBytes = nil, 0
	w.bufferedBytes.Add(-size)
	delete(w.buffered, b)
	return buffer, size
}

// flush hands the buffer to the background, to become a run of the current epoch.
func (b *bucket) flush() {
	w := b.table.writer
	buffer, size := b.takeBuffer()
	w.sequence++
	sequence := w.sequence

	w.mu.Lock()
	defer w.mu.Unlock()
	e, place := b.epoch, b.table.place(b.files.Bucket)
	e.tasks++
	w.flushingBytes += size
	w.start(w.options.Flushes, func() {
		file, err := place.Flush(w.flushing, buffer, sequence)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.flushingBytes -= size
		b.finishRun(e, 0, file, err)
	})
}

// stalled reports whether intake should wait for the compaction under way. mu must be held.
func (b *bucket) stalled() bool {
	return b.compacting && b.tree.Runs() > b.table.options.Options.StopTrigger
}

// compactIfDue starts the tree's next compaction. mu must be held.
func (b *bucket) compactIfDue() {
	t, w := b.table, b.table.writer
	if b.compacting || t.compactedElsewhere() || t.broken != nil || w.failure != nil || t.compacting.Err() != nil {
		return
	}
	plan := b.tree.Pick()
	if plan == nil {
		return
	}
	b.compacting = true
	w.compactions++
	w.debtBytes += plan.Bytes()
	tree, place := b.tree, t.place(b.files.Bucket)
	place.Schema = t.settled
	w.start(w.options.Compactions, func() { b.compact(tree, place, plan) })
}

func (b *bucket) compact(tree *lsm.Tree, place *lsm.Files, plan *lsm.Compaction) {
	t, w := b.table, b.table.writer
	result, err := place.Compact(t.compacting, plan)

	w.mu.Lock()
	needless := result.Written()
	switch {
	case t.compacting.Err() != nil:
		// The table's last cut may have been made already.
	case tree != b.tree:
		// The table was paused or resumed meanwhile.
	case errors.Is(err, lsm.ErrUnreadable):
		t.broken = err
		w.unreported[t] = struct{}{}
	case err != nil:
		w.fail(fmt.Errorf("compact %s: %w", t.options.Name, err))
	default:
		b.tree.Apply(result)
		b.compacted, needless = b.compacted.Then(result)
		w.unreported[t] = struct{}{}
	}
	b.compacting = false
	w.compactions--
	w.debtBytes -= plan.Bytes()
	b.compactIfDue()
	w.progress.Broadcast()
	w.mu.Unlock()

	b.remove(needless)
}
