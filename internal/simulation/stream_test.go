package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

type watch struct {
	table *source.Table
	after source.Position
}

// stream delivers a few statements at a time, so many deliveries end inside a transaction.
type stream struct {
	*connection
	at position
	// delivered counts the next transaction's statements, and deferred has the notices for its end.
	delivered int
	deferred  []source.Notice
	watched   map[string]watch
	// limit is HaltBefore's, and haltedAt the last transaction that it has held up.
	limit    time.Time
	haltedAt position
}

func (s *stream) HaltBefore(limit time.Time) { s.limit = limit }

func (s *stream) Next(ctx context.Context, wake <-chan struct{}) (*source.Delivery, error) {
	if s.at == s.head() {
		select {
		case <-s.grown:
		case <-wake:
		case <-ctx.Done():
		}
	}
	// A stream mends a lost connection by itself.
	if err := s.call(ctx, "next", ""); err != nil && !errors.Is(err, source.ErrUnavailable) {
		return nil, err
	}
	if s.at < s.forgotten {
		return nil, source.ErrPositionLost
	}
	delivery := &source.Delivery{Position: s.at}
	if s.at == s.head() {
		return delivery, nil
	}
	if at := s.log[s.at+1].at; s.delivered == 0 && s.haltedAt <= s.at && !s.limit.IsZero() && !at.Before(s.limit) {
		s.haltedAt, delivery.NextCommitTime = s.at+1, at
		return delivery, nil
	}
	statements := s.log[s.at+1].statements
	for n := 0; n < 4 && s.delivered < len(statements) && delivery.Notices == nil; n++ {
		s.decode(statements[s.delivered], delivery)
		s.delivered++
	}
	if delivery.Partial = s.delivered < len(statements); !delivery.Partial {
		s.at, s.delivered, delivery.CommitTime = s.at+1, 0, s.log[s.at+1].at
		delivery.Position, delivery.Notices, s.deferred = s.at, append(delivery.Notices, s.deferred...), nil
		for i := range delivery.Notices {
			delivery.Notices[i].At = s.at
		}
	}
	return delivery, nil
}

func (s *stream) decode(st statement, into *source.Delivery) {
	w, watched := s.watched[st.table]
	watched = watched && (w.after == nil || !w.after.Covers(s.at+1))
	understood := watched && fits(w.table, st.columns)
	notice := source.Notice{Kind: st.notice, Table: tableID(st.table), Cause: "a statement"}
	switch followable := st.notice == source.Truncated || st.notice == source.Redefined; {
	case followable && understood:
		if notice.Change = st.redefinition; notice.Change != nil {
			s.watched[st.table] = watch{notice.Change.Table, w.after}
		}
		into.Notices = append(into.Notices, notice)
	case st.notice != 0:
		if followable {
			notice.Kind = source.Altered
		}
		s.deferred = append(s.deferred, notice)
	case understood:
		into.Changes = append(into.Changes, source.Changes{Table: w.table.ID, Rows: s.rows(st, w.table)})
	case watched:
		notice.Kind = source.Gap
		s.deferred = append(s.deferred, notice)
	}
}

func (s *stream) rows(st statement, definition *source.Table) *row.Batch {
	batch := row.NewBatch(row.Types(definition.Fields))
	var omitted []int64
	if s.omits {
		omitted = st.before
	}
	switch {
	case st.before == nil:
		appendRow(batch, row.Insert, st.after, nil)
	case st.after == nil:
		appendRow(batch, row.Delete, st.before, omitted)
	default:
		appendRow(batch, row.UpdateBefore, st.before, omitted)
		appendRow(batch, row.UpdateAfter, st.after, omitted)
	}
	return batch
}

func (s *stream) Watch(table *source.Table, after source.Position) error {
	if s.delivered > 0 {
		panic("Watch inside a transaction")
	}
	s.watched[table.ID.Name] = watch{table, after}
	return nil
}

func (s *stream) Unwatch(id source.TableID) { delete(s.watched, id.Name) }

func (s *stream) Acknowledge(p source.Position) {
	if !s.process.dead && p != s.started {
		s.acknowledged(p.(position))
	}
}
