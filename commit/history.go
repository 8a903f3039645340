package commit

import (
	"context"
	"errors"
	"io/fs"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
)

// progress is how far earlier attempts at a change have come.
type progress int

const (
	nothingPublished progress = iota
	addedPublished
	allPublished
)

// findProgress walks back to our newest snapshot since the change was recorded.
func (c *Committer) findProgress(ctx context.Context, change *Change, latest *paimon.Snapshot) (progress, error) {
	if id := snapshotID(latest); id < change.After {
		return 0, conflict("it had snapshot %d and now ends at %d, so it was rolled back or removed", change.After, id)
	}
	snapshot := latest
	for id := snapshotID(latest); id > change.After; id-- {
		if id != latest.ID {
			var err error
			if snapshot, err = c.options.Catalog.Snapshot(ctx, change.Table, id); errors.Is(err, fs.ErrNotExist) {
				return 0, conflict("snapshot %d has expired, and may have been an earlier attempt", id)
			} else if err != nil {
				return 0, err
			}
		}
		switch {
		case snapshot.CommitUser != c.options.User:
		case snapshot.CommitIdentifier < change.Checkpoint:
			return nothingPublished, nil
		case snapshot.CommitIdentifier == change.Checkpoint && snapshot.CommitKind != paimon.Compact:
			return addedPublished, nil
		default:
			return allPublished, nil
		}
	}
	return nothingPublished, nil
}

// CheckHistory returns ErrConflict if the table no longer holds what a checkpoint published,
// because another program has rolled it back or overwritten it.
func (c *Committer) CheckHistory(ctx context.Context, table paimon.TableName, checkpoint int64) error {
	return c.onLatest(ctx, table, func(latest *paimon.Snapshot) error { return c.checkHistory(ctx, table, checkpoint, latest) })
}

func (c *Committer) checkHistory(ctx context.Context, table paimon.TableName, checkpoint int64, snapshot *paimon.Snapshot) (err error) {
	if checkpoint == 0 {
		return nil
	}
	for snapshot != nil && snapshot.CommitUser != c.options.User {
		if snapshot.CommitKind == paimon.Overwrite {
			return conflict("another program overwrote it in snapshot %d", snapshot.ID)
		}
		// Once ours have expired there is no evidence either way, and only compactions are likely.
		if snapshot, err = c.options.Catalog.Snapshot(ctx, table, snapshot.ID-1); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if snapshot == nil || snapshot.CommitIdentifier < checkpoint {
		return conflict("it lacks the snapshot of checkpoint %d, as after a rollback", checkpoint)
	}
	return nil
}
