package wal

import (
	"context"
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Backlog measures the WAL past a position. The slot keeps it for any time.
func (l *Log) Backlog(ctx context.Context, after source.Position) (source.Backlog, error) {
	own, err := ownPosition(after)
	if err != nil {
		return source.Backlog{}, err
	}
	_, flushed, err := l.readEnds(ctx)
	if err != nil {
		return source.Backlog{}, fmt.Errorf("measure the WAL: %w", err)
	}
	return source.Backlog{Bytes: int64(max(flushed, own.lsn) - own.lsn)}, nil
}
