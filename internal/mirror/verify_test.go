package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/catalog"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock/clocktest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/internal/verify"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// fickleSource changes rows for just as long as each read lasts, the worst case for verify.
type fickleSource struct {
	*fakeSource
	change, undo func(*transaction)
}

func (s fickleSource) during(read func() error) error {
	s.commit(s.change)
	time.Sleep(3 * interval)
	defer time.Sleep(3 * interval)
	defer s.commit(s.undo)
	return read()
}

func (s fickleSource) ReadChunk(ctx context.Context, table *source.Table, keys source.Range, emit func(*row.Batch) error) error {
	return s.during(func() error { return s.fakeSource.ReadChunk(ctx, table, keys, emit) })
}

func (s fickleSource) ReadRows(ctx context.Context, table *source.Table, keys *row.Batch, emit func(*row.Batch) error) error {
	return s.during(func() error { return s.fakeSource.ReadRows(ctx, table, keys, emit) })
}

func (fickleSource) Peek(context.Context, *source.Table, source.Position, source.Position, func(*row.Batch) error) error {
	return errors.New("beside a daemon, verify has no need of the log")
}

func TestVerifyTellsChangesThatAreUndoneFromDifferences(t *testing.T) {
	clocktest.Simulate(t, func(t *testing.T) {
		// Compactions soon leave no trace of a deleted key.
		r := newRig(t, map[string]string{"bucket": "2", "num-sorted-run.compaction-trigger": "2"}, "a")
		r.source.commit(func(tx *transaction) { tx.delete("a", 3) })
		r.catchUp()
		_, stop := r.start(r.store)
		defer func() { r.must(stop()) }()
		r.source.commit(func(tx *transaction) { tx.tables["a"].rows[150] = 1 }) // with no entry in the log
		fickle := fickleSource{
			r.source,
			func(tx *transaction) { tx.put("a", 1, 1); tx.delete("a", 2); tx.put("a", 3, 1) },
			func(tx *transaction) { tx.put("a", 1, 0); tx.put("a", 2, 0); tx.delete("a", 3) },
		}
		found, err := verify.New(verify.Options{
			Pipeline: "p", Source: fickle, Store: r.store, Catalog: catalog.NewFilesystem(r.store), Daemon: r.client(),
			Scratch: storage.NewMemory(), Clock: clock.System{}, MemoryBytes: 1 << 20,
		}).Table(t.Context(), "db.a")
		r.must(err)
		if got, want := fmt.Sprint(found.Result, " ", found.Differences, " ", found.UnverifiedRows), "differs [{values [{id 150}] [value]}] 3"; got != want {
			t.Errorf("verify gives %s (%s), want %s", got, found.Reason, want)
		}
	})
}
