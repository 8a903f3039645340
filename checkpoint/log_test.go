package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage/storagetest"
)

func open(t *testing.T, store storage.Store) *Log {
	t.Helper()
	log, err := Open(t.Context(), store, "p")
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func appendRecords(t *testing.T, log *Log, count int) {
	t.Helper()
	for range count {
		if err := log.Append(t.Context(), Header{Position: "somewhere"}, Entries{"a": []byte(`"<é>"`)}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRecoveryEqualsMap(t *testing.T) {
	for seed := range uint64(5) {
		rng, store := rand.New(rand.NewPCG(seed, 0)), storage.NewMemory()
		log, want := open(t, store), Entries{}
		sawDelta := false
		for step := range int64(200) {
			update := Entries{}
			for range rng.IntN(3) {
				name := fmt.Sprint("table/", rng.IntN(40))
				if rng.IntN(4) == 0 {
					update[name] = nil
					delete(want, name)
				} else {
					update[name] = fmt.Appendf(nil, `{"step":%d,"padding":"%0500d"}`, step, 0)
					want[name] = update[name]
				}
			}
			if err := log.Append(t.Context(), Header{Sequence: step}, update); err != nil {
				t.Fatal(err)
			}
			recovered := open(t, store)
			if state := recovered.State(); state.Number != step+1 || state.Sequence != step || !reflect.DeepEqual(state.Entries, want) {
				t.Fatalf("seed %d, step %d: state = %+v, want %v", seed, step, state, want)
			}
			numbers, _ := log.list(t.Context())
			if sawDelta = sawDelta || len(numbers) > 1; len(numbers) > maxDeltas+1 {
				t.Fatalf("seed %d, step %d: %d records are kept", seed, step, len(numbers))
			}
			if rng.IntN(60) == 0 {
				log = recovered
			}
		}
		if !sawDelta {
			t.Fatalf("seed %d: every record was a full one", seed)
		}
	}
}

func TestPausedDaemonIsFenced(t *testing.T) {
	for _, before := range []int{0, 1, 5} {
		// With many later records, the paused daemon's next number is free again.
		for _, later := range []int{1, 2, 3, 100} {
			store := storage.NewMemory()
			paused := open(t, store)
			appendRecords(t, paused, before)
			successor := open(t, store)
			appendRecords(t, successor, later)
			if err := paused.Append(t.Context(), Header{Position: "stale"}, nil); !errors.Is(err, ErrFenced) {
				t.Fatalf("%d records, then %d: error = %v, want ErrFenced", before, later, err)
			}
			appendRecords(t, successor, 1)
			if state := open(t, store).State(); state.Number != int64(before+later+1) || state.Position != "somewhere" {
				t.Fatalf("%d records, then %d: state = %+v", before, later, state)
			}
		}
	}
}

// timingOut reports a failure for every put-if-absent, whether or not it took effect.
type timingOut struct {
	storage.Store
	takesEffect bool
}

func (s timingOut) PutIfAbsent(ctx context.Context, path string, content []byte) error {
	if s.takesEffect {
		return errors.Join(s.Store.PutIfAbsent(ctx, path, content), context.DeadlineExceeded)
	}
	return context.DeadlineExceeded
}

func TestNonceSettlesTimedOutPut(t *testing.T) {
	appendRecords(t, open(t, timingOut{storage.NewMemory(), true}), 3)
	if err := open(t, timingOut{storage.NewMemory(), false}).Append(t.Context(), Header{}, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("error = %v, want the time-out", err)
	}
}

func TestBadRecordIsRefusedByName(t *testing.T) {
	for want, damage := range map[string]func([]byte) []byte{
		"format version 2": func(b []byte) []byte { return bytes.Replace(b, []byte(`"version":1`), []byte(`"version":2`), 1) },
		"checksum":         func(b []byte) []byte { return bytes.Replace(b, []byte("somewhere"), []byte("elsewhere"), 1) },
		"damaged":          func(b []byte) []byte { return b[:len(b)/2] },
	} {
		store, path := storage.NewMemory(), recordPath("p", 1)
		appendRecords(t, open(t, store), 1)
		content, err := store.Get(t.Context(), path)
		if err = errors.Join(err, store.Put(t.Context(), path, damage(content))); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(t.Context(), store, "p"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("error = %v, want %q and the path", err, want)
		}
	}
}

func TestDamagedRecordIsNamedOrChangesNothing(t *testing.T) {
	ctx, store := t.Context(), storage.NewMemory()
	appendRecords(t, open(t, store), 2)
	want := open(t, store).State()
	for _, path := range store.Paths() {
		content, _ := store.Get(ctx, path) // a memory store does not fail
		for damage, damaged := range storagetest.EveryDamage(content) {
			_ = store.Put(ctx, path, damaged)
			if log, err := Open(ctx, store, "p"); err == nil && !reflect.DeepEqual(log.State(), want) || err != nil && !strings.Contains(err.Error(), path) {
				t.Fatalf("%s, %s: log = %+v, error = %v", path, damage, log, err)
			}
		}
		_ = store.Put(ctx, path, content)
	}
}
