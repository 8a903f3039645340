// Package lag measures how far a pipeline's published tables are behind their source.
//
// Invariants:
//   - The time at which the tables were last known to be current never moves back.
//   - An idle source has no lag, but only while probes reach it. While they fail, the lag grows.
//   - Nothing here waits for the source on behalf of a reader of the lag.
//
// A Tracker is safe for concurrent use.
package lag

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	probePeriod = time.Second
	// maxProbes is enough for the lag of a healthy mirror; past it, commit times take over.
	maxProbes = 120
)

// Tracker measures lag as the time since the source was last known to be where the
// published tables are. Asking the source for its head keeps that near zero while it is
// idle, and lets it grow while we are cut off.
type Tracker struct {
	clock clock.Clock
	// replicaDelay is the last that a probe found.
	replicaDelay atomic.Int64
	reading      atomic.Pointer[clockReading]
	copies       copyLag

	mu sync.Mutex
	// probes has the newest heads seen, oldest first.
	probes []Probe
	// position is the one published, and since the time at which it was known to be current.
	position source.Position
	since    time.Time
}

// NewTracker returns a Tracker that knows no lag yet.
func NewTracker(on clock.Clock) *Tracker { return &Tracker{clock: on} }

// Probe says that the source had nothing past Head at a time, which is zero if it is not known.
type Probe struct {
	At time.Time
	// SourceAt is that time on the source's clock. It is fixed beforehand, since a reading taken after
	// that clock has leapt ahead would date the probe later than commits which it did not see.
	SourceAt time.Time
	Head     source.Position
	// idle says that the probe before this one saw the same head.
	idle bool
	// delayed says that the server is a replica that may lack newer commits.
	delayed bool
}

// Run asks for the source's head until ctx ends, and calls tick each time.
func (l *Tracker) Run(ctx context.Context, from source.Source, tick func(error)) {
	if delayer, ok := from.(source.Delayer); ok {
		// A copy host that hangs must not hold the probes up.
		var watcher sync.WaitGroup
		watcher.Go(func() { l.copies.watch(ctx, l.clock, delayer) })
		defer watcher.Wait()
	}
	for {
		// The stream reports a source that is away; here it only shows as lag.
		p, err := l.Look(ctx, from)
		if err == nil {
			l.observe(p)
		}
		tick(err)
		if clock.Sleep(ctx, l.clock, probePeriod) != nil {
			return
		}
	}
}

// Look dates a replica's head back by its delay, and not at all if that is not known.
func (l *Tracker) Look(ctx context.Context, from source.Source) (Probe, error) {
	at, sourceAt := l.clock.Now(), l.SourceNow()
	delay, err := source.DelayOf(ctx, from)
	if at, sourceAt = at.Add(-delay), sourceAt.Add(-delay); errors.Is(err, source.ErrDelayUnknown) {
		at, sourceAt = time.Time{}, time.Time{}
	} else if err != nil {
		return Probe{}, err
	}
	l.replicaDelay.Store(int64(delay))
	head, err := from.Head(ctx)
	return Probe{At: at, SourceAt: sourceAt, Head: head, delayed: delay > 0 || at.IsZero()}, err
}

// ReplicaDelay is how far the server was behind its primary at the last look.
func (l *Tracker) ReplicaDelay() time.Duration { return time.Duration(l.replicaDelay.Load()) }

// horizon is the latest time, by our clock, that the server can have all commits up to.
// A delayed replica's own writes are later than that.
func (l *Tracker) horizon() time.Time {
	return l.clock.Now().Add(-l.ReplicaDelay())
}

func (l *Tracker) observe(p Probe) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.probes); n > 0 && l.probes[n-1].Head.Covers(p.Head) {
		p.At, p.idle = clock.Later(p.At, l.probes[n-1].At), !p.delayed
		p.SourceAt = clock.Later(p.SourceAt, l.probes[n-1].SourceAt)
		l.probes = l.probes[:n-1]
	}
	l.probes = append(l.probes[max(0, len(l.probes)+1-maxProbes):], p)
	if l.position != nil && l.position.Covers(p.Head) {
		l.since = clock.Later(l.since, p.At)
	}
}

// CurrentAt is the latest known time at which the source had nothing past position. It is
// zero if there is none.
func (l *Tracker) CurrentAt(position source.Position, commitTime time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := l.since
	for _, p := range slices.Backward(l.probes) {
		if position.Covers(p.Head) {
			current = clock.Later(current, p.At)
			break
		}
	}
	// The source's clock may run ahead of ours.
	if now := l.horizon(); commitTime.After(now) {
		commitTime = now
	}
	return clock.Later(current, commitTime)
}

// Published notes how far the tables are published, and what CurrentAt gave for that position.
func (l *Tracker) Published(position source.Position, currentAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.position, l.since = position, clock.Later(l.since, currentAt)
}

// Reset forgets positions that cannot be compared with the next ones.
func (l *Tracker) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probes, l.position = nil, nil
}

// Seconds is the lag, or nil before anything is known.
func (l *Tracker) Seconds() *float64 { return l.copies.include(l.streamSeconds()) }

func (l *Tracker) streamSeconds() *float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	if n := len(l.probes); n > 0 && l.position != nil {
		if last := l.probes[n-1]; last.idle && l.position.Covers(last.Head) && now.Sub(last.At) < 2*probePeriod {
			return new(0.0)
		}
	}
	return Since(l.since, now)
}

// Since is the lag, in seconds, of tables that were current at a time. It is nil if that is zero.
func Since(currentAt, now time.Time) *float64 {
	if currentAt.IsZero() {
		return nil
	}
	return new(max(0, now.Sub(currentAt).Round(time.Millisecond).Seconds()))
}

// LastSeenAt is the latest time, by the source's clock, at which a probe found nothing past a position, or zero.
func (l *Tracker) LastSeenAt(position source.Position) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range slices.Backward(l.probes) {
		if position.Covers(p.Head) {
			return p.SourceAt
		}
	}
	return time.Time{}
}
