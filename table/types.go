package table

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
)

// ErrNotFound is wrapped by the error for a table, a snapshot or a tag that does not exist.
var ErrNotFound = errors.New("not found")

// ErrInvalid is wrapped by the error for a column, a filter, a key or an option that does not fit the table.
var ErrInvalid = errors.New("invalid argument")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

func invalidf(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// Name names a table as the warehouse spells it.
type Name struct {
	Database string
	Table    string
}

// String gives "database.table".
func (n Name) String() string { return n.Database + "." + n.Table }

func (n Name) stored() paimon.TableName {
	return paimon.TableName{Database: n.Database, Table: n.Table}
}

// Schema is a table's definition.
type Schema struct {
	Columns []Column
	// Key names the columns of the primary key, in key order.
	Key []string
	// Partition names the partition columns, if there are any.
	Partition []string
}

// Column is one column of a table.
type Column struct {
	Name string
	// Type is Paimon's name of the type, such as "BIGINT", "DECIMAL(10, 2)" or "ARRAY<STRING>",
	// without NOT NULL.
	Type    string
	Comment string
}

// Snapshot is a table's state after one commit.
type Snapshot struct {
	// ID counts from 1.
	ID int64
	// Time is when it was committed, in UTC.
	Time time.Time
	// Kind is Paimon's commit kind, such as "APPEND", "COMPACT" or "OVERWRITE".
	Kind string
	// Records counts what its files hold, old versions and deletes included.
	Records int64
	// Position is the place in the source's log that it reflects, for people to read. The rows may stop
	// short of it while the table is not streaming. It is empty if another program made the snapshot.
	Position string
	// Watermark is a time on the source's clock, in UTC, before which it has every commit. It is zero if unknown.
	Watermark time.Time
}

func describeSchema(stored *paimon.Schema) Schema {
	schema := Schema{Key: slices.Clone(stored.PrimaryKeys), Partition: slices.Clone(stored.PartitionKeys)}
	for _, field := range stored.Fields {
		schema.Columns = append(schema.Columns, Column{field.Name, field.Type.String(), field.Comment})
	}
	return schema
}

func describeSnapshot(stored *paimon.Snapshot) Snapshot {
	snapshot := Snapshot{
		ID: stored.ID, Time: time.UnixMilli(stored.TimeMillis).UTC(), Kind: string(stored.CommitKind),
		Records: stored.TotalRecordCount, Position: stored.Properties[positionProperty],
	}
	// Flink writes the least number for none.
	if stored.Watermark != nil && *stored.Watermark > 0 {
		snapshot.Watermark = time.UnixMilli(*stored.Watermark).UTC()
	}
	return snapshot
}
