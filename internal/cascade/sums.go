package cascade

import (
	"github.com/twmb/murmur3"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

const sumCells = 1 << 19

// Sums compares two sets of rows that come in any order, in fixed memory. Each key belongs to a
// cell, which adds up the hashes of one set's rows and takes away those of the other's.
type Sums struct {
	key, all []int
	cells    []uint64
	encoded  []byte
}

// NewSums is for rows of so many columns, the first of which are their key.
func NewSums(keyColumns, columns int) *Sums {
	all := make([]int, columns)
	for c := range all {
		all[c] = c
	}
	return &Sums{key: all[:keyColumns], all: all, cells: make([]uint64, sumCells)}
}

// Add takes rows of one set.
func (s *Sums) Add(rows *row.Batch) {
	for i := range rows.Len() {
		*s.cell(rows, i) += s.hash(rows, s.all, i)
	}
}

// Subtract takes rows of the other.
func (s *Sums) Subtract(rows *row.Batch) {
	for i := range rows.Len() {
		*s.cell(rows, i) -= s.hash(rows, s.all, i)
	}
}

// Differs reports whether the sets may differ at the key of row i.
func (s *Sums) Differs(rows *row.Batch, i int) bool { return *s.cell(rows, i) != 0 }

func (s *Sums) cell(rows *row.Batch, i int) *uint64 { return &s.cells[s.hash(rows, s.key, i)%sumCells] }

func (s *Sums) hash(rows *row.Batch, columns []int, i int) uint64 {
	s.encoded = paimon.AppendRow(s.encoded[:0], rows, columns, i)
	return murmur3.Sum64(s.encoded)
}
