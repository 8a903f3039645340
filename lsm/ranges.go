package lsm

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// keyRanges holds files' first and last keys in comparable form.
type keyRanges struct {
	files []paimon.DataFile
	// keys has file i's first key in row 2i and its last in row 2i+1.
	keys    *row.Batch
	columns []int
}

func newKeyRanges(schema *paimon.Schema, files []paimon.DataFile) (*keyRanges, error) {
	r := &keyRanges{files: files}
	var types []row.Type
	for i, column := range schema.KeyColumns() {
		types = append(types, schema.Fields[column].Type)
		r.columns = append(r.columns, i)
	}
	r.keys = row.NewBatch(types)
	for _, file := range files {
		for _, key := range [][]byte{file.MinKey, file.MaxKey} {
			if err := paimon.DecodeRow(key, r.keys); err != nil {
				return nil, unreadable(fmt.Errorf("key range of %s: %w", file.Name, err))
			}
		}
	}
	return r, nil
}

func (r *keyRanges) compare(a, b int) int { return row.CompareKeys(r.columns, r.keys, a, r.keys, b) }

// precedes reports whether file a ends before file b begins.
func (r *keyRanges) precedes(a, b int) bool { return r.compare(2*a+1, 2*b) < 0 }

func (r *keyRanges) byFirstKey() []int {
	order := make([]int, len(r.files))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return r.compare(2*a, 2*b) })
	return order
}

// sections groups the files, in key order, so that no two groups overlap.
func (r *keyRanges) sections() [][]paimon.DataFile {
	var sections [][]paimon.DataFile
	furthest := 0
	for _, i := range r.byFirstKey() {
		if len(sections) == 0 || r.precedes(furthest, i) {
			sections = append(sections, nil)
			furthest = i
		} else if r.compare(2*furthest+1, 2*i+1) < 0 {
			furthest = i
		}
		sections[len(sections)-1] = append(sections[len(sections)-1], r.files[i])
	}
	return sections
}

// runs packs the files into the fewest runs.
func (r *keyRanges) runs() [][]paimon.DataFile {
	var runs [][]paimon.DataFile
	var lastOfRun []int
	for _, i := range r.byFirstKey() {
		run := slices.IndexFunc(lastOfRun, func(last int) bool { return r.precedes(last, i) })
		if run < 0 {
			run = len(runs)
			runs, lastOfRun = append(runs, nil), append(lastOfRun, 0)
		}
		runs[run], lastOfRun[run] = append(runs[run], r.files[i]), i
	}
	return runs
}
