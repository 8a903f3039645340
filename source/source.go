// Package source is the contract between a database and the rest of the daemon: inspect
// a server, read tables in chunks, and follow its log as typed batches.
//
// Invariants:
//   - A value is the same whether it was copied or streamed.
//   - A stream delivers only committed changes, each once, in commit order.
//   - A source takes no lock that stops a table's writers, changes no table, and holds no transaction across calls.
//   - No error or log line holds a secret.
//
// A Source is safe for concurrent use. A Stream belongs to one goroutine.
package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrUnavailable marks a lost or refused connection. The same call may work later.
	ErrUnavailable = errors.New("the source is unavailable")
	// ErrNoTable says that a table does not exist.
	ErrNoTable = errors.New("the table does not exist")
	// ErrPositionLost says that the server cannot continue its log from a position.
	ErrPositionLost = errors.New("the source's log no longer has the position")
)

// ChangedError is a read's error when its table is no longer the one described.
func ChangedError(id TableID, cause error) error {
	return fmt.Errorf("%s no longer fits the definition by which it is being read: %w; it must be copied again", id, cause)
}

// Source is one database server.
type Source interface {
	// Identity tells this server from any other, across restarts.
	Identity() string
	// Check inspects settings and grants, changes nothing, and returns every fault found.
	Check(ctx context.Context) ([]Fault, error)
	// List names the base tables that the pipeline's patterns match.
	List(ctx context.Context) ([]TableID, error)
	// LogsDDL reports whether a stream tells of every change of definition at its place in the
	// log. If not, it compares watched definitions with the catalog.
	LogsDDL() bool
	// Describe reads a table's current definition. It returns ErrNoTable, or for a table
	// that cannot be mirrored an error with the cause and the fix.
	Describe(ctx context.Context, id TableID) (*Table, error)

	// Start makes the server keep its log, and returns a position from which a stream can
	// begin. It is called for a new pipeline, and again after ErrPositionLost.
	Start(ctx context.Context) (Position, error)
	// Capture makes the log hold every change to a table that a later read might not see.
	// Its errors are those of Describe.
	Capture(ctx context.Context, id TableID) error
	// Head returns a position that covers every transaction that a finished read may have
	// seen. A stream reaches it without further writes on the server.
	Head(ctx context.Context) (Position, error)
	// AwaitVisible returns once reads see every transaction that was logged before the call.
	AwaitVisible(ctx context.Context) error
	// ParsePosition is the inverse of Position.String.
	ParsePosition(text string) (Position, error)

	// NextChunk returns the range of about rows rows that follows after, in the server's
	// key order. The last range of a table has no upper bound.
	NextChunk(ctx context.Context, table *Table, after Bound, rows int64) (Range, error)
	// ReadChunk reads a range in one short read and passes its rows to emit as inserts.
	// emit may change the batch, which is reused once it returns.
	ReadChunk(ctx context.Context, table *Table, keys Range, emit func(*row.Batch) error) error

	// Stream follows the log from just past a position. It or Next may return ErrPositionLost.
	Stream(ctx context.Context, from Position) (Stream, error)
	Close() error
}

// RowReader is a Source whose stream leaves values out of changes.
type RowReader interface {
	// ReadRows passes to emit the present rows, if any, that have the key of a row in keys, as the
	// server compares keys. keys has the table's types; its other columns are not looked at.
	ReadRows(ctx context.Context, table *Table, keys *row.Batch, emit func(*row.Batch) error) error
}

// Deriver is a RowReader whose stream leaves generated values to be computed.
type Deriver interface {
	// Derive replaces the Derived entries of rows that have no Missing value any more.
	Derive(ctx context.Context, table *Table, rows *row.Batch) error
}

// Position is a place between two transactions of a server's log.
type Position interface {
	// String holds all that a new process needs to continue from here.
	String() string
	// Covers reports whether every transaction up to other is also up to this position.
	Covers(other Position) bool
}

// TableID names a source table. Namespace is a MySQL database or a Postgres schema.
type TableID struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (id TableID) String() string { return id.Namespace + "." + id.Name }

// Table is a definition as of one time. It is kept in checkpoints and never changed.
type Table struct {
	ID      TableID     `json:"id"`
	Comment string      `json:"comment,omitempty"`
	Fields  []row.Field `json:"fields"`
	// Key has the indexes in Fields of the primary key, else of a unique index on NOT NULL
	// columns, in key order. It is empty when the table has neither.
	Key []int `json:"key"`
	// EstimatedRows and EstimatedBytes size the copy. They may be far off.
	EstimatedRows  int64 `json:"estimatedRows"`
	EstimatedBytes int64 `json:"estimatedBytes"`
	// Native is what else the source needs to decode the table, in its own form.
	Native json.RawMessage `json:"native"`
}

// KeyTypes lists the types of the key's fields.
func (t *Table) KeyTypes() []row.Type {
	types := make([]row.Type, len(t.Key))
	for part, field := range t.Key {
		types[part] = t.Fields[field].Type
	}
	return types
}

// Bound is a key in the source's own encoding, as ASCII. Empty means no bound.
type Bound string

// Range is the keys above After, up to and including Through.
type Range struct {
	After   Bound `json:"after,omitempty"`
	Through Bound `json:"through,omitempty"`
}

// Fault is something that the operator must mend before a pipeline can run.
type Fault struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

func (f Fault) Error() string { return f.Cause + "; " + f.Fix }

// OldRowsFunc says whether a table's retracting rows should have what the log tells of their
// values, which costs their decoding. If it is nil, no table's do.
type OldRowsFunc func(TableID) bool

// Wants is a call that a nil function takes too.
func (f OldRowsFunc) Wants(table TableID) bool { return f != nil && f(table) }

// LossFunc is told of a value that could not be kept as it is, such as a zero date. It is
// called from many goroutines. In a key column such a value is an error instead.
type LossFunc func(table TableID, column, cause string)
