package wal

import (
	"context"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Furthest returns the last result of Head, or nil.
func (l *Log) Furthest() source.Position {
	if head := l.furthest.Load(); head != nil {
		return *head
	}
	return nil
}

// noteHead keeps the furthest of heads that may be taken at the same time.
func (l *Log) noteHead(head position) {
	for {
		if last := l.furthest.Load(); last != nil && last.lsn >= head.lsn || l.furthest.CompareAndSwap(last, &head) {
			return
		}
	}
}

// Holds returns source.ErrPositionLost unless the server's log leads through a position.
func (l *Log) Holds(ctx context.Context, at source.Position) error {
	own, err := ownPosition(at)
	if err != nil {
		return err
	}
	conn, system, err := l.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	return checkHistory(ctx, conn, system, own)
}
