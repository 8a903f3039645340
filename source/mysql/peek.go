package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

var _ source.Peeker = (*Source)(nil)

// Peek reads the binlog as one more replica, so the Source must not have a daemon's ServerID.
func (s *Source) Peek(ctx context.Context, table *source.Table, from, through source.Position, emit func(*row.Batch) error) error {
	stream, err := s.Stream(ctx, from)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := stream.Watch(table, nil); err != nil {
		return err
	}
	for !from.Covers(through) {
		delivery, err := stream.Next(ctx, nil)
		if err != nil {
			return err
		}
		for _, notice := range delivery.Notices {
			if notice.Concerns(table.ID) && notice.Kind != source.Created {
				return fmt.Errorf("%w: %s", source.ErrUntraceable, notice.Cause)
			}
		}
		if slices.ContainsFunc(delivery.Cascades, func(c source.Cascade) bool { return c.Table == table.ID }) {
			return fmt.Errorf("%w: a foreign key may have cascaded", source.ErrUntraceable)
		}
		for _, changes := range delivery.Changes {
			if changes.Table != table.ID {
				continue
			}
			if err := emit(changes.Rows); err != nil {
				return err
			}
		}
		from = delivery.Position
	}
	return nil
}
