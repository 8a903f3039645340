package source

import (
	"context"
	"errors"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// ErrUntraceable says that a table may have changed in rows that the log does not name.
var ErrUntraceable = errors.New("the log does not name every changed row")

// Peeker is a Source whose log can be read without disturbing the pipeline that follows it.
type Peeker interface {
	// Peek passes to emit rows that have the key of every row of a table that changed after from and
	// up to through, and perhaps others. Only their keys are set. It may return ErrUntraceable.
	Peek(ctx context.Context, table *Table, from, through Position, emit func(*row.Batch) error) error
}
