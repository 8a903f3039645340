package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
)

const (
	latestHint   = "/LATEST"
	earliestHint = "/EARLIEST"
	// maxListings bounds the chase after a latest snapshot that expires before it can be read.
	maxListings = 5
)

// Snapshot implements Catalog.
func (f *Filesystem) Snapshot(ctx context.Context, table paimon.TableName, id int64) (*paimon.Snapshot, error) {
	return read(ctx, f.store, snapshots.path(table, id), func(text []byte) (*paimon.Snapshot, error) {
		snapshot, err := paimon.ParseSnapshot(text)
		if err == nil && snapshot.ID != id {
			return nil, fmt.Errorf("it holds snapshot %d", snapshot.ID)
		}
		return snapshot, err
	})
}

// LatestSnapshot implements Catalog.
func (f *Filesystem) LatestSnapshot(ctx context.Context, table paimon.TableName) (*paimon.Snapshot, error) {
	id, err := f.readHint(ctx, table, latestHint)
	if err != nil {
		return nil, err
	}
	if id > 0 {
		// The successor is looked for first: if the hinted snapshot is still there afterwards,
		// an absent successor had not expired, and so did not exist.
		stale, err := f.hasSnapshot(ctx, table, id+1)
		if err != nil {
			return nil, err
		}
		if !stale {
			if snapshot, err := f.Snapshot(ctx, table, id); !errors.Is(err, fs.ErrNotExist) {
				return snapshot, err
			}
		}
	}
	for listings := 1; ; listings++ {
		ids, err := f.ids(ctx, table, snapshots)
		if err != nil || len(ids) == 0 {
			return nil, err
		}
		snapshot, err := f.Snapshot(ctx, table, slices.Max(ids))
		if !errors.Is(err, fs.ErrNotExist) || listings == maxListings {
			return snapshot, err
		}
	}
}

// EarliestSnapshotID implements Catalog.
func (f *Filesystem) EarliestSnapshotID(ctx context.Context, table paimon.TableName) (int64, error) {
	id, err := f.readHint(ctx, table, earliestHint)
	if err != nil {
		return 0, err
	}
	if id > 0 {
		if found, err := f.hasSnapshot(ctx, table, id); found || err != nil {
			return id, err
		}
	}
	ids, err := f.ids(ctx, table, snapshots)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return slices.Min(ids), nil
}

// Publish implements Catalog.
func (f *Filesystem) Publish(ctx context.Context, table paimon.TableName, snapshot *paimon.Snapshot) error {
	if err := f.create(ctx, snapshots.path(table, snapshot.ID), snapshot); err != nil {
		return err
	}
	if err := f.withdrawIfExpired(ctx, table, snapshot.ID); err != nil {
		return err
	}
	if snapshot.ID == 1 {
		if err := f.writeHint(ctx, table, earliestHint, 1); err != nil {
			return err
		}
	}
	return f.hintLatest(ctx, table, snapshot.ID)
}

// hintLatest moves the hint. Java trusts one that names an expired snapshot, which a writer that
// stood still for long enough leaves, so that is mended at once.
func (f *Filesystem) hintLatest(ctx context.Context, table paimon.TableName, id int64) error {
	if err := f.writeHint(ctx, table, latestHint, id); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // such a writer is about to be stopped
	if kept, err := f.hasSnapshot(ctx, table, id); kept || err != nil {
		return err
	}
	ids, err := f.ids(ctx, table, snapshots)
	if err != nil || len(ids) == 0 {
		return err
	}
	return f.writeHint(ctx, table, latestHint, slices.Max(ids))
}

// withdrawIfExpired removes a new snapshot whose id may have been free because it had expired:
// a writer that stood still for long enough wins such an id, and nothing builds on it.
func (f *Filesystem) withdrawIfExpired(ctx context.Context, table paimon.TableName, id int64) error {
	ctx = context.WithoutCancel(ctx) // such a writer is about to be stopped
	neighbour := id - 1
	if id == 1 {
		neighbour = 2
	}
	if linked, err := f.hasSnapshot(ctx, table, neighbour); linked || err != nil {
		return err
	}
	ids, err := f.ids(ctx, table, snapshots)
	if err != nil || slices.Contains(ids, neighbour) || slices.Max(append(ids, id)) == id {
		return err
	}
	path := snapshots.path(table, id)
	if err := f.store.Delete(ctx, path); err != nil {
		return err
	}
	return fmt.Errorf("%s has expired: %w", path, fs.ErrExist)
}

// Settle implements Catalog.
func (f *Filesystem) Settle(ctx context.Context, table paimon.TableName) error {
	latest, err := f.LatestSnapshot(ctx, table)
	if err != nil || latest == nil {
		return err
	}
	hinted, err := f.readHint(ctx, table, latestHint)
	if err == nil && hinted != latest.ID {
		err = f.hintLatest(ctx, table, latest.ID)
	}
	if err != nil {
		return err
	}
	return f.store.Sync(ctx, snapshots.folder(table))
}

// DeleteSnapshots implements Catalog.
func (f *Filesystem) DeleteSnapshots(ctx context.Context, table paimon.TableName, earliest, keep int64) error {
	for id := earliest; id < keep; id++ {
		if err := f.store.Delete(ctx, snapshots.path(table, id)); err != nil {
			return err
		}
	}
	return f.writeHint(ctx, table, earliestHint, keep)
}

func (f *Filesystem) hasSnapshot(ctx context.Context, table paimon.TableName, id int64) (bool, error) {
	_, err := f.store.Get(ctx, snapshots.path(table, id))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// readHint returns 0 for a hint that is absent or garbled.
func (f *Filesystem) readHint(ctx context.Context, table paimon.TableName, hint string) (int64, error) {
	text, err := f.store.Get(ctx, snapshots.folder(table)+hint)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if id, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return id, nil
	}
	return 0, nil
}

func (f *Filesystem) writeHint(ctx context.Context, table paimon.TableName, hint string, id int64) error {
	return f.store.PutHint(ctx, snapshots.folder(table)+hint, strconv.AppendInt(nil, id, 10))
}
