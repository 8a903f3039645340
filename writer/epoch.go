package writer

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
)

// spillFanIn runs of one tier merge into one of the next, so a transaction of any size
// leaves few runs and rewrites each row only a few times.
const spillFanIn = 8

// epoch is the runs that a bucket has flushed between two barriers.
type epoch struct {
	tiers [][]paimon.DataFile
	// tasks counts the flushes and merges under way.
	tasks int
	// ended is set by the barrier, after which a merge would only delay the checkpoint.
	ended bool
}

func (e *epoch) runs() []paimon.DataFile { return slices.Concat(e.tiers...) }

// finishRun takes the outcome of a flush or a merge. mu must be held.
func (b *bucket) finishRun(e *epoch, tier int, file paimon.DataFile, err error) {
	w := b.table.writer
	defer w.progress.Broadcast()
	e.tasks--
	if err != nil {
		w.fail(fmt.Errorf("flush %s: %w", b.table.options.Name, err))
		return
	}
	if tier == len(e.tiers) {
		e.tiers = append(e.tiers, nil)
	}
	e.tiers[tier] = append(e.tiers[tier], file)
	if e.ended || len(e.tiers[tier]) < spillFanIn {
		return
	}

	inputs := e.tiers[tier]
	e.tiers[tier] = nil
	e.tasks++
	place := b.table.place(b.files.Bucket)
	w.start(w.options.Flushes, func() {
		var merged paimon.DataFile
		output, err := place.Merge(w.flushing, place, inputs, lsm.MergeOptions{})
		if err == nil {
			merged = output[0]
			merged.Compacted = false // to readers these are new rows
			b.remove(inputs)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		b.finishRun(e, tier+1, merged, err)
	})
}
