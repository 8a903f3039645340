package fill

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Keys gathers keys of a table, as deletes.
type Keys struct {
	types   []row.Type
	key     []int
	batches []*row.Batch
	// fullBytes is the memory of all batches but the last.
	fullBytes int
}

// NewKeys returns an empty list.
func NewKeys(types []row.Type, key []int) *Keys { return &Keys{types: types, key: key} }

// Add takes a key from the given columns of row i.
func (k *Keys) Add(from *row.Batch, columns []int, i int) {
	if n := len(k.batches); n == 0 || k.batches[n-1].Full() {
		k.fullBytes = int(k.MemoryBytes())
		k.batches = append(k.batches, row.NewBatch(k.types))
	}
	appendKey(k.batches[len(k.batches)-1], k.key, from, columns, i)
}

// MemoryBytes is what the list holds; 0 means that it is empty.
func (k *Keys) MemoryBytes() int64 {
	if len(k.batches) == 0 {
		return 0
	}
	return int64(k.fullBytes + k.batches[len(k.batches)-1].MemoryBytes())
}

// Take empties the list.
func (k *Keys) Take() (batches []*row.Batch) {
	batches, k.batches = k.batches, nil
	return batches
}

func appendKey(to *row.Batch, key []int, from *row.Batch, columns []int, i int) {
	to.Ops = append(to.Ops, row.Delete)
	for c := range to.Columns {
		if part := slices.Index(key, c); part >= 0 {
			to.Columns[c].AppendFrom(&from.Columns[columns[part]], i)
		} else {
			to.Columns[c].AppendAbsent(row.Missing)
		}
	}
}
