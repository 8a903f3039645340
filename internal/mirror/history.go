package mirror

import (
	"context"
	"errors"
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// reopenStream follows the log from a record's position, unless the server has another past.
func (m *Mirror) reopenStream(ctx context.Context, state checkpoint.State) (source.Stream, error) {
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
		return fmt.Sprintf("the server lacks commits that its copy had read (%v)", err), nil
	}
	return "", err
}
