package lsm

import (
	"context"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Lookup returns, in key order, the live rows that have the key of a row in keys. It reads
// only the files whose range holds one of them, each up to the last key, so ask in batches.
func (f *Files) Lookup(ctx context.Context, files []paimon.DataFile, keys *row.Batch) (*row.Batch, error) {
	key := f.Schema.KeyColumns()
	wanted := make([]int, keys.Len())
	for i := range wanted {
		wanted[i] = i
	}
	slices.SortFunc(wanted, func(a, b int) int { return row.CompareKeys(key, keys, a, keys, b) })

	ranges, err := newKeyRanges(f.Schema, files)
	if err != nil {
		return nil, err
	}
	scanner, err := f.Scan(ctx, ranges.holdingAny(key, keys, wanted))
	if err != nil {
		return nil, err
	}
	defer scanner.Close()

	found := row.NewBatch(f.Schema.Types())
	for len(wanted) > 0 {
		batch, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		for i := 0; i < batch.Len() && len(wanted) > 0; {
			order := row.CompareKeys(key, batch, i, keys, wanted[0])
			if order == 0 {
				found.AppendRange(batch, i, i+1)
			}
			if order <= 0 {
				i++
			} else {
				wanted = wanted[1:]
			}
		}
	}
	return found, nil
}

// holdingAny lists the files whose range holds one of the sorted rows of keys.
func (r *keyRanges) holdingAny(key []int, keys *row.Batch, sorted []int) []paimon.DataFile {
	compare := func(wanted, bound int) int {
		for i, column := range key {
			if order := row.Compare(&keys.Columns[column], wanted, &r.keys.Columns[i], bound); order != 0 {
				return order
			}
		}
		return 0
	}
	var holding []paimon.DataFile
	for i, file := range r.files {
		first := sort.Search(len(sorted), func(n int) bool { return compare(sorted[n], 2*i) >= 0 })
		if first < len(sorted) && compare(sorted[first], 2*i+1) <= 0 {
			holding = append(holding, file)
		}
	}
	return holding
}
