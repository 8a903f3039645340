package simulation

import (
	"context"
	"errors"
	"io/fs"

	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/upkeep"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
)

const foreignUser = "another program"

// compactElsewhere merges a bucket into its top level in one step, as another program.
func (w *world) compactElsewhere(name string) {
	if w.tableOptions["changelog-producer"] == "full-compaction" {
		return // that would owe a changelog
	}
	w.note(0, "FOREIGN COMPACTION", name)
	// Lifted runs and vectors depend on the files beneath them.
	options, _ := paimon.ParseOptions(w.tableOptions)
	w.mirrors[name].excused = w.mirrors[name].excused || options.NeedsLookup()
	w.mirrors[name].mayRecopy = w.mirrors[name].mayRecopy || w.omits && w.tableOptions["snapshot.time-retained"] == "0s"
	if err := w.compact(context.Background(), w.reader(name)); err != nil {
		w.fail("another program cannot compact %s: %w", name, err)
	}
	w.checkChanges()
}

func (w *world) compact(ctx context.Context, r reader) error {
	latest, err := r.catalog.LatestSnapshot(ctx, r.table)
	if latest == nil {
		return err
	}
	schema, err := r.schema(ctx, latest.SchemaID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a cut-over is under way
	} else if err != nil {
		return err
	}
	entries, err := paimon.LiveEntries(ctx, r.store, r.table, latest)
	if len(entries) == 0 {
		return err
	}
	options, err := paimon.ParseOptions(schema.Options)
	if err != nil {
		return err
	}
	clock, bucket := &process{driver: w.driver}, entries[w.rng.IntN(len(entries))].Bucket
	place, before := r.files(bucket, schema), lsm.ByBucket(entries)[bucket]
	place.Clock = clock
	after, err := place.Merge(ctx, place, before, lsm.MergeOptions{DropDeletes: true})
	if err != nil {
		return err
	}
	for i := range after {
		after[i].Level = max(options.NumLevels-1, before[len(before)-1].Level)
	}
	return commit.New(commit.Options{Store: r.store, Catalog: r.catalog, Clock: clock, User: foreignUser}).Publish(ctx, commit.Change{
		Table: r.table, Checkpoint: latest.ID + 1, SchemaID: schema.ID, After: latest.ID,
		CompactBefore: place.Entries(before), CompactAfter: place.Entries(after),
	})
}

// expireElsewhere expires a table's snapshots as a program that knows of no hold.
func (w *world) expireElsewhere(name string) {
	w.note(0, "FOREIGN EXPIRY", name)
	r := w.reader(name)
	expirer := upkeep.NewExpirer(upkeep.Options{Store: r.store, Catalog: r.catalog, Clock: &process{driver: w.driver}})
	if _, err := expirer.Expire(context.Background(), r.table); err != nil {
		w.fail("another program cannot expire %s: %w", name, err)
	}
	w.mirrors[name].mayRecopy = w.mirrors[name].mayRecopy || w.hasOnlyForeignSnapshots(name)
	w.checkChanges()
}

func (w *world) hasOnlyForeignSnapshots(name string) bool {
	ctx, r := context.Background(), w.reader(name)
	snapshot, err := r.catalog.LatestSnapshot(ctx, r.table)
	for err == nil && snapshot != nil && snapshot.CommitUser == foreignUser {
		if snapshot, err = r.catalog.Snapshot(ctx, r.table, snapshot.ID-1); errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}
