// Package fill completes updates from which the log left out unchanged values, as Postgres
// does with large ones and MySQL in minimal row images. It gathers them, so that one pass over the mirror serves many.
//
// Invariants:
//   - A queue gives each key's last state, with no value left out, or else names the key as doubtful.
//   - A value follows its row through any number of key changes.
//   - Memory does not grow with the values that are filled in.
//
// A Queue belongs to one goroutine.
package fill

import (
	"errors"
	"math"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Trust says how far the mirror can be asked for a change's old row.
type Trust uint8

// During a copy, a row in the mirror may be from a later time than the change. That does no
// harm while it keeps its key, since the changes up to that time are still to come. But it
// may by then have left the key, so a row that moves is read from the source.
const (
	// NoRows is for a table whose rows are still being read.
	NoRows Trust = iota
	// StayingRows is for one whose rows are all read, until the stream has passed the last read.
	StayingRows
	// UnfilledRows is for one past that, but not yet past the last Drain that read the source.
	UnfilledRows
	// AllRows is for a mirror that equals the source as of the change.
	AllRows
)

// Doubt says which updates cannot be completed from the mirror, since some of its rows are
// wrong or from a later time. Such an update makes its key doubtful.
type Doubt uint8

// The degrees of doubt.
const (
	NoDoubt Doubt = iota
	// MovedRows is for those that change the key or find no row.
	MovedRows
	// EveryRow is for a table that changes unlogged, where a mix of two times' values could escape such a change.
	EveryRow
)

// Needed reports whether a batch has a value to fill in, outside the columns that nothing reads.
func Needed(batch *row.Batch, unread []int) bool {
	for c := range batch.Columns {
		if slices.Contains(unread, c) {
			continue
		}
		for i, state := range batch.Columns[c].States {
			if state >= row.Missing && !batch.Ops[i].Retracts() {
				return true
			}
		}
	}
	return false
}

// Queue holds a table's changes from the first that lacks a value.
type Queue struct {
	types   []row.Type
	key     []int
	batches []*row.Batch
	bytes   int64
	// latest has each changed key's last state.
	latest   map[string]*version
	keyBytes []byte
	// filled has the keys whose values came from the source, until ForgetFilled.
	filled map[string]struct{}
}

// version is a row as the queued changes leave it.
type version struct {
	// at is its last change, and cells the change that has each column's value.
	at    row.Ref
	cells []row.Ref
	// ancestor is the old row that has the values which no change has, unless fromSource.
	ancestor   row.Ref
	fromSource bool
	// exact says that the mirror must have the ancestor.
	exact bool
	// doubtful says that only the source has the row, and inDoubt that this is so if the mirror lacks the ancestor.
	doubtful, inDoubt bool
}

// NewQueue returns an empty queue.
func NewQueue(types []row.Type, key []int) *Queue {
	return &Queue{types: types, key: key, latest: map[string]*version{}, filled: map[string]struct{}{}}
}

// ForgetFilled says that UnfilledRows need not distrust the rows read from the source so far.
func (q *Queue) ForgetFilled() { clear(q.filled) }

// MemoryBytes is what the queue holds; 0 means that it is empty.
func (q *Queue) MemoryBytes() int64 { return q.bytes }

// Add copies a batch of changes, whose keys must be whole and in their stored form.
func (q *Queue) Add(changes *row.Batch, trust Trust, doubt Doubt) error {
	const versionBytes, cellBytes = 160, 8
	batch := row.NewBatch(q.types)
	batch.AppendRange(changes, 0, changes.Len())
	batch.CommitMillis = slices.Clone(changes.CommitMillis)
	number := uint32(len(q.batches))
	q.batches = append(q.batches, batch)
	q.bytes += int64(batch.MemoryBytes() + batch.Len()*(versionBytes+cellBytes*len(q.types)))

	var before *version
	for i, op := range batch.Ops {
		at, key := row.Ref{Batch: number, Row: uint32(i)}, q.keyOf(batch, i)
		next := &version{at: at}
		switch {
		case op == row.UpdateBefore:
			if before = q.latest[key]; before == nil {
				before = q.outside(at, trust)
			}
		case op != row.Delete:
			next.cells = slices.Repeat([]row.Ref{at}, len(q.types))
			if err := q.inherit(next, before, trust, doubt); err != nil {
				return err
			}
			before = nil
		}
		q.latest[key] = next
	}
	return nil
}

// inAncestor is the cell of a value that no queued change has.
var inAncestor = row.Ref{Batch: math.MaxUint32}

// outside stands for a row that no queued change has touched.
func (q *Queue) outside(oldImage row.Ref, trust Trust) *version {
	return &version{
		at: oldImage, cells: slices.Repeat([]row.Ref{inAncestor}, len(q.types)),
		ancestor: oldImage, fromSource: trust == NoRows, exact: trust >= UnfilledRows,
	}
}

func (q *Queue) inherit(next, before *version, trust Trust, doubt Doubt) error {
	inherits := false
	for c, column := range q.batches[next.at.Batch].Columns {
		switch state := column.States[next.at.Row]; {
		case state == row.Unknown:
			next.doubtful = true
		case state != row.Missing:
		case before != nil && before.cells != nil:
			next.cells[c], inherits = before.cells[c], true
		case doubt == NoDoubt:
			return errors.New("the log left a value out of a row that has no earlier version")
		default:
			next.doubtful = true
		}
	}
	if inherits {
		a, b := before.at, next.at
		moved := row.CompareKeys(q.key, q.batches[a.Batch], int(a.Row), q.batches[b.Batch], int(b.Row)) != 0
		next.ancestor, next.exact, next.inDoubt = before.ancestor, before.exact, before.inDoubt || doubt != NoDoubt
		next.fromSource = before.fromSource || moved && !q.trustsMoved(before.ancestor, trust)
		next.doubtful = next.doubtful || before.doubtful || doubt == EveryRow || doubt == MovedRows && moved
	}
	return nil
}

func (q *Queue) trustsMoved(ancestor row.Ref, trust Trust) bool {
	if trust != UnfilledRows {
		return trust == AllRows
	}
	_, filled := q.filled[q.keyOf(q.batches[ancestor.Batch], int(ancestor.Row))]
	return !filled
}

func (q *Queue) keyOf(batch *row.Batch, i int) string {
	q.keyBytes = paimon.AppendRow(q.keyBytes[:0], batch, q.key, i)
	return string(q.keyBytes)
}
