package binlog

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	firstRetryPause = 100 * time.Millisecond
	lastRetryPause  = 5 * time.Second
	// A former leader that wakes may displace us before it finds itself fenced. A stranger goes on.
	maxDisplacements   = 3
	displacementWindow = time.Minute
)

// link is a stream's connection, and the run of failures that led to it.
type link struct {
	feed *feed
	// thread is set by the feed's goroutine.
	thread atomic.Pointer[dumpThread]

	failures     int
	failingSince time.Time

	displacements int
	displacedAt   time.Time
}

// noteFailure returns how long to pause before the next attempt, or false to give up.
func (l *link) noteFailure(now time.Time, wasAlive bool, patience time.Duration) (pause time.Duration, retry bool) {
	if wasAlive || l.failures == 0 {
		l.failures, l.failingSince = 0, now
	}
	l.failures++
	return clock.Backoff(l.failures, firstRetryPause, min(lastRetryPause, patience/4)), now.Sub(l.failingSince) < patience
}

// noteDisplacement reports whether to take our server id back.
func (l *link) noteDisplacement(now time.Time) bool {
	if now.Sub(l.displacedAt) > displacementWindow {
		l.displacements = 0
	}
	l.displacements, l.displacedAt = l.displacements+1, now
	return l.displacements <= maxDisplacements
}

// connect starts a dump from the end of the last whole transaction, in the background.
func (s *stream) connect(pause time.Duration) {
	log, start := s.log, s.assembler.restart()
	// The allowance grows because MariaDB sends no heartbeat while it looks for a GTID.
	silence := log.options.Tenure.Bound(3*log.options.Heartbeat+2*time.Second) * time.Duration(min(1+s.link.failures, 10))
	s.link.feed = startFeed(func(ctx context.Context, f *feed) error {
		if err := clock.Sleep(ctx, clock.System{}, pause); err != nil {
			return err
		}
		if err := log.checkFile(ctx, start); err != nil {
			return err
		}
		conn, err := log.options.Pool.Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Abort()
		return conn.Do(ctx, func(client *client.Conn) error {
			thread, err := ownThread(client)
			if err != nil {
				return err
			}
			s.link.thread.Store(&thread)
			if err := log.requestDump(client, start); err != nil {
				return log.explainRefusal(err)
			}
			if pause > 0 {
				log.options.Logger.Info("reconnected to the binlog", "server", log.server.Address, "position", start.String())
			}
			return log.explainRefusal(f.pump(ctx, conn.Raw(silence)))
		})
	})
}

// recoverFrom replaces a dump that failed, or else ends the stream.
func (s *stream) recoverFrom(cause error) error {
	s.link.feed.stop()
	logger := s.log.options.Logger
	if errors.Is(cause, source.ErrPositionLost) && s.assembler.rereading() {
		logger.Warn("the binlog no longer has a prepared XA transaction; if it commits, every table is copied again",
			"server", s.log.server.Address, "cause", cause)
		s.assembler.stopRereading()
		s.connect(0)
		return nil
	}
	tenure := s.log.options.Tenure
	contested := errors.Is(cause, errDisplaced) && tenure.Pipeline != "" && s.link.noteDisplacement(time.Now())
	if !contested && !errors.Is(cause, source.ErrUnavailable) || errors.Is(cause, source.ErrReplaced) {
		return s.fail(cause)
	}
	pause, retry := s.link.noteFailure(time.Now(), s.assembler.alive || contested, tenure.GiveUpAfter())
	if !retry {
		return s.fail(fmt.Errorf("gave up after %d attempts in %s; start the daemon again once the server is back: %w",
			s.link.failures, tenure.GiveUpAfter(), cause))
	}
	logger.Warn("the binlog connection failed; trying again",
		"server", s.log.server.Address, "attempt", s.link.failures, "pause", pause, "cause", cause)
	s.connect(pause)
	return nil
}
