// Package cascade finds the rows of a mirror that a foreign key's action may have changed.
//
// Invariant: it may name a row that has not changed, but misses none that has.
//
// Its types belong to one goroutine at a time.
package cascade

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/twmb/murmur3"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Values is a set of what some columns of the changed rows held.
type Values struct {
	// Columns has the columns' indexes in their table.
	Columns  []int
	collated bool
	// sought has each value's hash, which is false once Found has been called.
	sought map[uint64]bool
	// firsts has the row.Vector.Prefix of the first column of each value that is sought.
	firsts []uint64
	sorted bool
	folded []byte
}

// NewValues returns an empty set. collated is as in source.Cascade.
func NewValues(columns []int, collated bool) *Values {
	return &Values{Columns: columns, collated: collated, sought: map[uint64]bool{}}
}

// Add takes row i of a batch of just the set's columns. It reports false for text of which
// only the server knows what it equals.
func (s *Values) Add(values *row.Batch, i int) bool {
	if hasNull(values, i) {
		return true
	}
	hash, plain := s.hash(values, i)
	if _, known := s.sought[hash]; plain && !known {
		s.sought[hash], s.firsts, s.sorted = true, append(s.firsts, values.Columns[0].Prefix(i)), false
	}
	return plain
}

// Pending reports whether any value is sought.
func (s *Values) Pending() bool { return len(s.firsts) > 0 }

// Found ends the search for the present values, even if they are added again.
func (s *Values) Found() {
	for hash := range s.sought {
		s.sought[hash] = false
	}
	s.firsts = s.firsts[:0]
}

// MemoryBytes estimates what the set holds.
func (s *Values) MemoryBytes() int64 { return int64(32*len(s.sought) + 8*cap(s.firsts)) }

// Matches reports whether row i of a batch of just the set's columns may have a value that is sought.
func (s *Values) Matches(rows *row.Batch, i int) bool {
	if hasNull(rows, i) {
		return false
	}
	hash, plain := s.hash(rows, i)
	return !plain || s.sought[hash]
}

// MayHold reports whether a match may lie between two rows that bound the first column.
func (s *Values) MayHold(bounds *row.Batch) bool {
	column := &bounds.Columns[0]
	if isText(column) {
		return true
	}
	if !s.sorted {
		slices.Sort(s.firsts)
		s.sorted = true
	}
	first, _ := slices.BinarySearch(s.firsts, column.Prefix(0))
	return first < len(s.firsts) && s.firsts[first] <= column.Prefix(1)
}

// hasNull is true of a row that refers to nothing.
func hasNull(rows *row.Batch, i int) bool {
	for c := range rows.Columns {
		if rows.Columns[c].States[i] != row.Present {
			return true
		}
	}
	return false
}

func isText(v *row.Vector) bool { return v.Type.Kind == row.String || v.Type.Kind == row.Bytes }

// hash is the same for plain values that the server may take for equal.
func (s *Values) hash(rows *row.Batch, i int) (hash uint64, plain bool) {
	s.folded = s.folded[:0]
	for c := range rows.Columns {
		switch v := &rows.Columns[c]; {
		case !v.Type.Variable():
			s.folded = binary.LittleEndian.AppendUint64(s.folded, uint64(v.Ints[i]))
		case !isText(v):
			s.folded = append(s.folded, v.Bytes(i)...)
		case s.collated && v.Type.Kind == row.String:
			if s.folded, plain = appendLower(s.folded, bytes.TrimRight(v.Bytes(i), " ")); !plain {
				return 0, false
			}
		default:
			s.folded = append(s.folded, bytes.TrimRight(v.Bytes(i), " \x00")...)
		}
		s.folded = append(s.folded, 0)
	}
	return murmur3.Sum64(s.folded), true
}

// appendLower takes only the characters that no collation of source.Cascade equates with another of them, but for case.
func appendLower(to, text []byte) (_ []byte, plain bool) {
	const firstIdeograph, lastIdeograph = 0x4E00, 0x9FA5
	for _, r := range string(text) {
		switch {
		case r >= 'A' && r <= 'Z':
			to = append(to, byte(r)+'a'-'A')
		case r >= ' ' && r <= '~':
			to = append(to, byte(r))
		case r >= firstIdeograph && r <= lastIdeograph:
			to = append(to, 0xFF, byte(r>>8), byte(r))
		default:
			return to, false
		}
	}
	return to, true
}
