package mirror

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	probePeriod = time.Second
	// maxProbes is enough for the lag of a healthy mirror; past it, commit times take over.
	maxProbes = 120
)

// lagTracker measures lag as the time since the source was last known to be where the
// published tables are. Asking the source for its head keeps that near zero while it is
// idle, and lets it grow while we are cut off.
type lagTracker struct {
	clock clock.Clock

	mu sync.Mutex
	// probes has the newest heads seen, oldest first.
	probes []probe
	// position is the one published, and since the time at which it was known to be current.
	position source.Position
	since    time.Time
}

type probe struct {
	at   time.Time
	head source.Position
	// idle says that the probe before this one saw the same head.
	idle bool
}

// probe asks for the source's head until ctx ends, and calls tick each time.
func (l *lagTracker) probe(ctx context.Context, from source.Source, tick func(error)) {
	for {
		at := l.clock.Now()
		// The stream reports a source that is away; here it only shows as lag.
		head, err := from.Head(ctx)
		if err == nil {
			l.observe(probe{at: at, head: head})
		}
		tick(err)
		if clock.Sleep(ctx, l.clock, probePeriod) != nil {
			return
		}
	}
}

func (l *lagTracker) observe(p probe) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.probes); n > 0 && l.probes[n-1].head.Covers(p.head) {
		l.probes, p.idle = l.probes[:n-1], true
	}
	l.probes = append(l.probes[max(0, len(l.probes)+1-maxProbes):], p)
	if l.position != nil && l.position.Covers(p.head) {
		l.since = p.at
	}
}

// currentAt is the latest known time at which the source had nothing past position. It is
// zero if there is none.
func (l *lagTracker) currentAt(position source.Position, commitTime time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := l.since
	for _, p := range slices.Backward(l.probes) {
		if position.Covers(p.head) {
			current = later(current, p.at)
			break
		}
	}
	// The source's clock may run ahead of ours.
	if now := l.clock.Now(); commitTime.After(now) {
		commitTime = now
	}
	return later(current, commitTime)
}

func (l *lagTracker) published(position source.Position, currentAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.position, l.since = position, later(l.since, currentAt)
}

// reset forgets positions that cannot be compared with the next ones.
func (l *lagTracker) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probes, l.position = nil, nil
}

// seconds is the lag, or nil before anything is known.
func (l *lagTracker) seconds() *float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	if n := len(l.probes); n > 0 && l.position != nil {
		if last := l.probes[n-1]; last.idle && l.position.Covers(last.head) && now.Sub(last.at) < 2*probePeriod {
			return new(0.0)
		}
	}
	return lagSince(l.since, now)
}

func lagSince(currentAt, now time.Time) *float64 {
	if currentAt.IsZero() {
		return nil
	}
	return new(max(0, now.Sub(currentAt).Round(time.Millisecond).Seconds()))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
