package source

import (
	"context"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Stream follows a server's log. It reconnects by itself, for a bounded time.
type Stream interface {
	// Next waits for changes or for the position to move. If wake receives while it waits,
	// it returns an empty delivery. A delivery is valid, and may be changed, until the next call.
	Next(ctx context.Context, wake <-chan struct{}) (*Delivery, error)
	// Watch makes later deliveries carry the table's changes, decoded with this definition,
	// but for transactions that after covers. A nil after covers none.
	// It may be called only before the first delivery or after one that is not Partial.
	Watch(table *Table, after Position) error
	// Unwatch ends that. It may be called after any delivery.
	Unwatch(id TableID)
	// Acknowledge says that a position is durable, so the server may forget what it covers.
	Acknowledge(position Position)
	Close() error
}

// Delivery is a stretch of the log of bounded size: many small transactions, or part of a
// large one. Its notices come after its changes.
type Delivery struct {
	Changes []Changes
	Notices []Notice
	// Partial says that the delivery ends inside a transaction, which is committed. Until its end,
	// Next does not look at wake.
	Partial bool
	// Position is the end of the last whole transaction delivered so far. It is never nil.
	Position Position
	// CommitTime is when the source committed that transaction; zero if not known.
	CommitTime time.Time
}

// Changes is rows of one watched table in log order. A table may occur several times in
// a delivery. Retracting rows have their key; their other values may be Missing.
// From a RowReader, an UpdateAfter row has Missing for values that equal the old row's, never in its key,
// and Derived for generated values that depend on those.
type Changes struct {
	Table TableID
	Rows  *row.Batch
}

// NoticeKind says what happened to a table, apart from row changes.
type NoticeKind uint8

// The kinds of notice.
const (
	// Created says that the table may be new. It changes nothing for one that existed.
	Created NoticeKind = iota + 1
	// Altered is DDL that may have changed the table's definition or rows, TRUNCATE, DROP and
	// both names of a RENAME included. Every change delivered before it is whole.
	Altered
	// Gap says that the log lacks changes to the table or contradicts its definition, so
	// the changes delivered for this transaction are not to be trusted.
	Gap
)

// Notice tells of a table that the pipeline's patterns match, watched or not.
type Notice struct {
	Kind NoticeKind
	// Table with no Name means its whole namespace, and the zero value every table.
	Table TableID
	// Cause is for people, such as "ALTER TABLE". It holds no row data.
	Cause string
	// At is the end of the transaction that caused the notice. It is nil for what was found in
	// the catalog rather than in the log.
	At Position
}

// Concerns reports whether the notice is about a table.
func (n Notice) Concerns(id TableID) bool {
	return n.Table == id || n.Table.Name == "" && (n.Table.Namespace == "" || n.Table.Namespace == id.Namespace)
}
