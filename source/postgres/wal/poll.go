package wal

import (
	"context"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	pollPeriod = time.Second
	// minPollRest is the least time between looks while the position moves.
	minPollRest = 200 * time.Millisecond
)

// polls schedules the looks at the catalog, which stand in for the DDL that the log lacks.
type polls struct {
	// due is the time of the next look, and rested that time if the position has moved.
	due, rested time.Time
	// suspects has the tables that the log has described anew since the last look.
	suspects map[source.TableID]struct{}
}

// nextPoll is early once the position has moved, and that look ends the delivery. So a caller that
// has caught up with a head has been told of the DDL before it.
func (s *stream) nextPoll() time.Time {
	if s.moved() && s.polls.rested.Before(s.polls.due) {
		return s.polls.rested
	}
	return s.polls.due
}

func (s *stream) moved() bool { return s.position.lsn > s.delivered.lsn }

// poll checks the slot and the catalog. It is called only between transactions.
func (s *stream) poll(ctx context.Context) error {
	began, options := time.Now(), &s.log.options
	slot, err := s.log.checkSlot(ctx, s.position.lsn)
	if err != nil {
		return err
	}
	if options.OnRetained != nil {
		options.OnRetained(slot.retained)
	}
	watched := make([]*source.Table, 0, len(s.watches))
	for _, w := range s.watches {
		watched = append(watched, w.table)
	}
	notices, err := options.Inspect(ctx, watched)
	if err != nil {
		return err
	}
	for _, notice := range notices {
		// Rows that were logged after the DDL may have been decoded as if before it.
		if _, suspect := s.polls.suspects[notice.Table]; suspect && notice.Kind == source.Altered {
			notice.Kind = source.Gap
		}
		s.delivery.Notices = append(s.delivery.Notices, notice)
	}
	clear(s.polls.suspects)
	s.urgent = s.urgent || len(notices) > 0 || s.moved()
	s.seen = nil // ids wrap around, so a snapshot must not grow old

	now := time.Now()
	took := now.Sub(began)
	s.polls.due = now.Add(min(max(pollPeriod, 10*took), 10*pollPeriod))
	s.polls.rested = now.Add(min(max(minPollRest, 10*took), pollPeriod))
	if s.feed != nil && now.Sub(s.feed.opened) > steadyAfter {
		s.outage.failures = 0
	}
	return nil
}
