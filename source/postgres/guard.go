package postgres

import (
	"context"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const guardPeriod = 500 * time.Millisecond

// guardedStream keeps evictions going while its stream does not poll, as in a huge transaction,
// a stall or a reconnection. The application's updates fail until an eviction.
type guardedStream struct {
	source.Stream
	stop context.CancelFunc
	done chan struct{}
}

func (s *Source) guarded(ctx context.Context, stream source.Stream) source.Stream {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	g := &guardedStream{Stream: stream, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(g.done)
		ticker := time.NewTicker(guardPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.guard(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return g
}

func (g *guardedStream) Close() error {
	g.stop()
	<-g.done
	return g.Stream.Close()
}

// guard costs nothing while the stream polls. What it finds, the next poll tells of.
func (s *Source) guard(ctx context.Context) {
	in := &s.inspector
	in.mu.Lock()
	defer in.mu.Unlock()
	if time.Now().Before(in.overdue) {
		return
	}
	// The stream meets the same failure, and reports it.
	if _, err := s.surveyAndEvict(ctx); err != nil && ctx.Err() == nil {
		s.logger.Debug("cannot look for tables that must leave the publication", "reason", err.Error())
	}
}
