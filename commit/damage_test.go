package commit

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/catalog"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage/storagetest"
)

// view is what a reader makes of a table of one small file.
type view struct {
	schema   *paimon.Schema
	snapshot *paimon.Snapshot
	entry    paimon.Entry
	rows     *row.Batch
}

func look(ctx context.Context, store storage.Store) (v view, err error) {
	tables := catalog.NewFilesystem(store)
	if v.schema, err = tables.LatestSchema(ctx, table); err != nil {
		return v, err
	}
	if v.snapshot, err = tables.LatestSnapshot(ctx, table); err != nil {
		return v, err
	}
	entries, err := paimon.LiveEntries(ctx, store, table, v.snapshot)
	if err != nil || len(entries) != 1 {
		return v, errors.Join(err, errors.New("not one file"))
	}
	v.entry, v.rows = entries[0], row.NewBatch(v.schema.Types())
	file, err := paimon.OpenDataFile(ctx, store, table, v.entry.Bucket, v.entry.File, v.schema, v.schema)
	if err != nil {
		return v, err
	}
	if err = file.Read(v.rows); err == nil {
		if err = file.Read(row.NewBatch(v.schema.Types())); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	return v, errors.Join(err, file.Close())
}

func TestDamagedFileIsNamedOrChangesNothing(t *testing.T) {
	ctx, store := t.Context(), storage.NewMemory()
	schema := paimontest.NewSchema(t, 1, "BIGINT", "BIGINT")
	rows := paimontest.RandomRows(rand.New(rand.NewPCG(1, 0)), schema, 5)
	data := paimon.Entry{TotalBuckets: 1, File: paimontest.WriteFile(t, store, table, paimon.Bucket{}, schema, rows)}
	c := committer(store, "us")
	publish(t, c, Change{Replace: true, NewSchema: schema, Added: files(data), Position: "7"})
	want, err := look(ctx, store)
	must(t, err)

	for _, path := range store.Paths() {
		content, err := store.Get(ctx, path)
		must(t, err)
		for damage, damaged := range storagetest.EveryDamage(content) {
			must(t, store.Put(ctx, path, damaged))
			got, err := look(ctx, store)
			if err != nil && !strings.Contains(err.Error(), path) {
				t.Fatalf("%s, %s: the error lacks the file: %v", path, damage, err)
			}
			if err == nil && (paimontest.Diff(got.rows, want.rows) != "" || !reflect.DeepEqual([]any{got.schema, got.snapshot, got.entry}, []any{want.schema, want.snapshot, want.entry})) {
				t.Fatalf("%s, %s: read %+v", path, damage, got)
			}
			if err == nil && strings.HasSuffix(path, ".parquet") {
				checkBounds(t, store, got, damage)
			}
		}
		must(t, store.Put(ctx, path, content))
	}
}

// checkBounds checks the statistics by which a look-up skips rows.
func checkBounds(t *testing.T, store storage.Store, v view, damage string) {
	file, err := paimon.OpenDataFile(t.Context(), store, table, v.entry.Bucket, v.entry.File, v.schema, v.schema)
	must(t, err)
	file.KeepGroups(func(bounds *row.Batch) bool {
		if keys, got := v.rows.Columns[0].Ints, bounds.Columns[0].Ints; got[0] != keys[0] || got[1] != keys[len(keys)-1] {
			t.Fatalf("%s: keys %v have the bounds %v", damage, keys, got)
		}
		return true
	})
	must(t, file.Close())
}
