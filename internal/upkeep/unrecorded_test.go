package upkeep

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// refusingStore fails PutIfAbsent with err, after doing it if tookEffect is set.
type refusingStore struct {
	storage.Store
	err        error
	tookEffect bool
}

func (s *refusingStore) PutIfAbsent(ctx context.Context, path string, content []byte) error {
	if s.err == nil || s.tookEffect {
		return errors.Join(s.Store.PutIfAbsent(ctx, path, content), s.err)
	}
	return s.err
}

func TestSweepKeepsWhatARecordMayName(t *testing.T) {
	const bucket = "shop.db/notes/bucket-0"
	for name, c := range map[string]struct {
		err                        error
		tookEffect, replaced, kept bool
	}{
		"written":                      {kept: true},
		"refused for room":             {err: syscall.ENOSPC},
		"written, yet refused":         {err: syscall.ENOSPC, tookEffect: true, kept: true},
		"written, refused and deleted": {err: syscall.ENOSPC, tookEffect: true, replaced: true, kept: true},
		"timed out":                    {err: syscall.ETIMEDOUT, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			ctx, disk := t.Context(), storage.NewScratch(t.TempDir())
			refusing := &refusingStore{Store: disk}
			store := TrackUnrecorded(refusing, "shop")
			for _, file := range []string{"first", "second", "unnamed"} {
				writer, err := store.Create(ctx, bucket+"/"+file)
				check(err)
				check(writer.Commit())
			}
			log, err := checkpoint.Open(ctx, store, "shop")
			check(err)
			check(log.Append(ctx, checkpoint.Header{}, checkpoint.Entries{"notes": json.RawMessage(`["first"]`)}))
			refusing.err, refusing.tookEffect = c.err, c.tookEffect
			_ = log.Append(ctx, checkpoint.Header{}, checkpoint.Entries{"notes": json.RawMessage(`["second"]`)})
			if c.replaced {
				successor, err := checkpoint.Open(ctx, disk, "shop")
				check(err)
				check(successor.Append(ctx, checkpoint.Header{}, checkpoint.Entries{"notes": nil}))
			}

			_, err = store.Sweep(ctx)
			check(err)
			want := []storage.Entry{{Name: "first"}}
			if c.kept {
				want = append(want, storage.Entry{Name: "second"})
			}
			if left, err := disk.List(ctx, bucket); err != nil || !slices.Equal(left, want) {
				t.Errorf("left %v, %v; want %v", left, err, want)
			}
		})
	}
}
