package mirror

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/record"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// reopenStream follows the log from a record's position, unless the server has another past.
func (m *Mirror) reopenStream(ctx context.Context, state checkpoint.State) (source.Stream, error) {
	if m.move.position != nil {
		return m.stream, nil
	}
	if historian, ok := m.options.Source.(source.Historian); ok && state.Number > 0 {
		if err := historian.Holds(ctx, state.Source, m.position); err != nil {
			return nil, err
		}
	}
	return m.options.Source.Stream(ctx, m.position)
}

// readThrough is a position that covers all that the finished reads have seen, or "".
func (m *Mirror) readThrough() string {
	if historian, ok := m.options.Source.(source.Historian); ok {
		if furthest := historian.Furthest(); furthest != nil {
			return furthest.String()
		}
	}
	return ""
}

// vetReadsAhead gives the reason why a table's rows that were read ahead of the stream are of no use, or "".
func (m *Mirror) vetReadsAhead(ctx context.Context, saved *record.Table) (reason string, err error) {
	if saved.Copy != nil {
		reason, err = m.checkReads(ctx, saved.Copy.ReadThrough)
	}
	if reason != "" || err != nil || saved.AheadUntil == "" {
		return reason, err
	}
	until := saved.AheadUntil
	// The stream never covers another server's position, but a head of this one is as late.
	if position, err := m.options.Source.ParsePosition(until); err == nil && !m.target.Covers(position) {
		saved.AheadUntil = m.target.String()
	}
	return m.checkReads(ctx, until)
}

// checkReads gives the reason why rows that were read through a position are of no use, or "".
// Reads run ahead of the stream, so a server may have the stream's position and yet lack theirs.
func (m *Mirror) checkReads(ctx context.Context, through string) (reason string, err error) {
	historian, ok := m.options.Source.(source.Historian)
	if !ok || through == "" {
		return "", nil
	}
	position, err := m.options.Source.ParsePosition(through)
	if err == nil {
		err = historian.Holds(ctx, m.options.Source.Identity(), position)
	}
	if errors.Is(err, source.ErrPositionLost) {
		return fmt.Sprintf("the server lacks commits that were read from the table (%v)", err), nil
	}
	return "", err
}

// startOver follows the log from its head, once it cannot be continued.
func (m *Mirror) startOver(ctx context.Context, cause error) error {
	m.options.Logger.Warn("every table will be copied again", "reason", cause.Error())
	for _, t := range m.sortedTables() {
		t.definedAt, t.brakes.emptiedIn = nil, 0
		m.setStatus(t, t.status.Blinded())
		if t.status.State == tablestate.Dropped || t.status.Stopped {
			m.halt(t, false)
		} else {
			m.outdate(t, cause.Error(), false)
		}
	}
	if m.stream != nil {
		_ = m.stream.Close() // it has failed already
		m.stream = nil
	}
	head, err := m.options.Source.Start(ctx)
	if err != nil {
		return err
	}
	if m.stream, err = m.options.Source.Stream(ctx, head); err != nil {
		return err
	}
	m.position, m.target, m.commitTime = head, head, time.Time{}
	m.lag.Reset()
	m.restartTagRequest()
	m.discover()
	return m.restartTime(ctx)
}
