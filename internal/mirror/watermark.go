package mirror

import (
	"context"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/lag"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	// maxCommitLead is how far a commit's time may lie ahead of the source's clock and still be
	// believed. A session can set its own, and the watermark never moves back.
	maxCommitLead = 30 * 24 * time.Hour
	// minReplicaDelay is the least that cannot vanish between two probes.
	minReplicaDelay = 10 * time.Second
)

// sourceTime is how far the stream has come by the source's clock. It moves with the commit
// times in the log, and on an idle source with each look at the log's end.
type sourceTime struct {
	// reached is a time before which every commit is applied. It never moves back, but is zero while unknown.
	reached time.Time
	// first is the look that followed the stream's start, which the lag tracker may have dropped by then.
	first lag.Probe
}

// takeTarget sets the run's target, and continues from a recorded watermark.
func (m *Mirror) takeTarget(ctx context.Context, watermark int64) error {
	if watermark != 0 {
		m.time.reached, m.tagging.watermark = time.UnixMilli(watermark), time.UnixMilli(watermark)
	}
	if err := m.lookFirst(ctx); err != nil {
		return err
	}
	m.target = m.time.first.Head
	m.inbox.spawn(func(ctx context.Context) { m.lag.FollowClock(ctx, m.options.Source) })
	return nil
}

// restartTime follows a leap of the position, past commits of unknown times. No cut among those can
// be made, so the records have no watermark, as a new pipeline's, until the stream tells a later time.
func (m *Mirror) restartTime(ctx context.Context) error {
	m.time.reached, m.tagging.watermark = time.Time{}, time.Time{}
	return m.lookFirst(ctx)
}

// lookFirst gives a time that is later than every commit up to the position.
func (m *Mirror) lookFirst(ctx context.Context) (err error) {
	if err := m.lag.ReadClock(ctx, m.options.Source); err != nil {
		return err
	}
	m.time.first, err = m.lag.Look(ctx, m.options.Source)
	return err
}

// noteCommitTimes follows each delivery.
func (m *Mirror) noteCommitTimes(delivery *source.Delivery) {
	lead := maxCommitLead
	// A delayed replica's own writes have today's time. The margin is for one that is catching up.
	if delay := m.lag.ReplicaDelay(); delay > minReplicaDelay {
		lead = -delay / 2
	}
	latest := m.lag.SourceNow().Add(lead)
	for _, at := range [...]time.Time{delivery.CommitTime, delivery.NextCommitTime} {
		if at.After(m.time.reached) && at.Before(latest) {
			m.time.reached = time.UnixMilli(at.UnixMilli())
		}
	}
}

// noteIdleTime may be called only between two transactions.
func (m *Mirror) noteIdleTime() {
	if !m.position.Covers(m.time.first.Head) {
		return // any look that the position covers is from before a leap
	}
	if seen := clock.Later(m.lag.LastSeenAt(m.position), m.time.first.SourceAt); !seen.IsZero() {
		m.time.reached = clock.Later(m.time.reached, time.UnixMilli(seen.UnixMilli()))
	}
}
