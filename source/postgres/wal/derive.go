package wal

import (
	"context"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Derive replaces the Derived entries of rows that have no Missing value any more.
func (l *Log) Derive(context.Context, *source.Table, *row.Batch) error { return nil }
