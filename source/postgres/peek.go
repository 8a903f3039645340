package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/codec"
)

var _ source.Peeker = (*Source)(nil)

// Peek reads the log through a temporary copy of the slot, and then the catalog for what the log omits.
func (s *Source) Peek(ctx context.Context, table *source.Table, from, through source.Position, emit func(*row.Batch) error) error {
	if err := s.log.Peek(ctx, table, from, through, emit); err != nil {
		return err
	}
	present, err := s.Describe(ctx, table.ID)
	if err != nil {
		return err
	}
	was, wasErr := codec.Parse(table)
	now, nowErr := codec.Parse(present)
	if err := errors.Join(wasErr, nowErr); err != nil {
		return err
	}
	if was.Fingerprint != now.Fingerprint {
		return fmt.Errorf("%w: its definition or its files changed", source.ErrUntraceable)
	}
	return nil
}
