package lsm

import (
	"cmp"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
)

// Tree is the list of a bucket's files, by level.
type Tree struct {
	options paimon.Options
	files   []paimon.DataFile
	// awaitsBase keeps the top level free for older rows that are still being copied.
	awaitsBase bool
}

// NewTree returns an empty tree.
func NewTree(options paimon.Options) *Tree { return &Tree{options: options} }

// AwaitBase says that the tree's oldest run is yet to come through SetBase. Until then the
// tree keeps every delete.
func (t *Tree) AwaitBase() { t.awaitsBase = true }

// SetBase puts a run that is older than all others on the top level.
func (t *Tree) SetBase(run []paimon.DataFile) {
	top := t.topLevel()
	for _, file := range run {
		file.Level = top
		t.files = append(t.files, file)
	}
	t.awaitsBase = false
}

// Add takes in the files that the tree starts with, or flushed ones that are newer than all others.
func (t *Tree) Add(files []paimon.DataFile) { t.files = append(t.files, files...) }

// Files lists the tree's files.
func (t *Tree) Files() []paimon.DataFile { return slices.Clone(t.files) }

// Runs counts the sorted runs.
func (t *Tree) Runs() int { return len(t.runs()) }

// Apply replaces a compaction's input by its output.
func (t *Tree) Apply(result Result) { t.files = result.Apply(t.files) }

// topLevel is at least 2, so that a tree that awaits its base has a level to compact into.
func (t *Tree) topLevel() int {
	top := max(t.options.NumLevels-1, 2)
	for _, file := range t.files {
		if t.awaitsBase {
			top = max(top, file.Level+1)
		} else {
			top = max(top, file.Level)
		}
	}
	return top
}

type run struct {
	level int
	bytes int64
	files []paimon.DataFile
}

// runs lists the sorted runs, newest first.
func (t *Tree) runs() []run {
	slices.SortStableFunc(t.files, func(a, b paimon.DataFile) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(b.MaxSequence, a.MaxSequence))
	})
	var runs []run
	for i, file := range t.files {
		if i == 0 || file.Level == 0 || file.Level != t.files[i-1].Level {
			runs = append(runs, run{level: file.Level})
		}
		last := &runs[len(runs)-1]
		last.bytes += file.Size
		last.files = t.files[i-len(last.files) : i+1]
	}
	return runs
}
