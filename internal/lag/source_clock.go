package lag

import (
	"context"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const clockReadPeriod = 10 * time.Second

// clockReading is a time that the source's clock had reached when ours showed own.
type clockReading struct{ source, own time.Time }

// ReadClock compares the source's clock with ours, if it has one of its own.
func (l *Tracker) ReadClock(ctx context.Context, from source.Source) error {
	keeper, ok := from.(source.Timekeeper)
	if !ok {
		return nil
	}
	now, err := keeper.Now(ctx)
	if err == nil {
		l.reading.Store(&clockReading{now, l.clock.Now()})
	}
	return err
}

// FollowClock reads it again and again, until ctx ends.
func (l *Tracker) FollowClock(ctx context.Context, from source.Source) {
	for clock.Sleep(ctx, l.clock, clockReadPeriod) == nil {
		_ = l.ReadClock(ctx, from) // the last reading stays good enough
	}
}

// SourceNow is a time that the source's clock has reached, unless it was set back since the last reading.
func (l *Tracker) SourceNow() time.Time {
	if r := l.reading.Load(); r != nil {
		return r.source.Add(l.clock.Now().Sub(r.own))
	}
	return l.clock.Now()
}
