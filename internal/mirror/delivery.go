package mirror

import (
	"github.com/cdc-sinkd/cdc-sinkd/internal/fill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func (m *Mirror) apply(delivery *source.Delivery) error {
	if err := m.noteCascades(delivery); err != nil {
		return err
	}
	for _, changes := range delivery.Changes {
		if t := m.tables[changes.Table]; t != nil {
			if err := m.write(t, changes.Rows); err != nil {
				return err
			}
		}
	}
	// Gaps go first: DDL would close the table with its changes kept.
	for _, gaps := range []bool{true, false} {
		for _, notice := range delivery.Notices {
			if (notice.Kind == source.Gap) != gaps {
				continue
			}
			if err := m.handleNotice(notice, !gaps && !delivery.Partial); err != nil {
				return err
			}
		}
	}
	m.position = delivery.Position
	m.noteCommitTimes(delivery)
	if !delivery.CommitTime.IsZero() {
		m.commitTime = delivery.CommitTime
	}
	return nil
}

func (m *Mirror) write(t *table, batch *row.Batch) error {
	if t.standby != nil && (fill.Needed(batch, t.standby.plan.UnreadFields) || t.standby.follow(batch, m.position, !t.status.Uncopied) != nil) {
		m.dropStandby(t, false)
	}
	// An earlier batch of the delivery may have halted the table.
	if t.feed == nil {
		return nil
	}
	t.counter.Streamed(batch)
	t.feed.noteArrivals(batch)
	var err error
	if m.mustQueue(t, batch) {
		err = m.queue(t, batch)
	} else {
		err = t.feed.follow(batch, m.position, t.copy == nil && !t.lacksRows())
	}
	return m.outdateOnError(t, err)
}
