package storage_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage/storagetest"
)

const patience = time.Minute

func retrying(store storage.Store, told *[]error) storage.Store {
	return storage.NewRetrying(store, storage.RetryOptions{
		Clock: clock.System{}, Patience: patience, OnFault: func(err error) { *told = append(*told, err) },
	})
}

func TestOneFaultAtAnyCallChangesNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for fault := range storagetest.EveryFault {
			fault.Crash = false
			var told []error
			ctx, memory := t.Context(), storage.NewMemory()
			store := retrying(fault.Wrap(memory), &told)
			won := store.PutIfAbsent(ctx, "a", []byte("first"))
			lost := store.PutIfAbsent(ctx, "a", []byte("second"))
			others := errors.Join(store.CreateAll(ctx, []storage.File{{Path: "b"}, {Path: "c"}}), store.Delete(ctx, "b"), store.Put(ctx, "d", nil))
			content, err := store.Get(ctx, "a")
			if err = errors.Join(won, others, err); err != nil || !errors.Is(lost, fs.ErrExist) || string(content) != "first" ||
				!slices.Equal(memory.Paths(), []string{"a", "c", "d"}) {
				t.Fatalf("%v: error %v, second put %v, content %q, files %v", fault, err, lost, content, memory.Paths())
			}
			if len(told) > 0 && !slices.Equal(told, []error{storagetest.ErrInjected, nil}) {
				t.Fatalf("%v: told %v", fault, told)
			}
		}
	})
}

func TestPutThatFailedAfterAppearingIsWrittenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []string
		store := retrying(storagetest.Hooked{Store: storage.NewMemory(), Around: func(method, _ string, call func() error) error {
			if calls = append(calls, method); len(calls) == 1 {
				return errors.Join(call(), context.DeadlineExceeded)
			}
			return call()
		}}, new([]error))
		if err := store.PutIfAbsent(t.Context(), "a", []byte("x")); err != nil || calls[len(calls)-1] != "Put" {
			t.Fatalf("error = %v after %v", err, calls)
		}
	})
}

func TestFullDiskIsReportedUntilAWriteSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []error
		failure, ctx := error(syscall.ENOSPC), t.Context()
		store := retrying(storagetest.Hooked{Store: storage.NewMemory(), Around: func(method, _ string, call func() error) error {
			if method == "Put" && failure != nil {
				return failure
			}
			return call()
		}}, &told)
		start := time.Now()
		if err := store.Put(ctx, "a", nil); !errors.Is(err, syscall.ENOSPC) || time.Since(start).Round(10*time.Second) != patience {
			t.Fatalf("error = %v after %v", err, time.Since(start))
		}
		stopping, stop := context.WithTimeout(ctx, time.Second)
		defer stop()
		if err := store.Put(stopping, "a", nil); !errors.Is(err, syscall.ENOSPC) || !errors.Is(err, stopping.Err()) {
			t.Fatalf("error = %v", err)
		}
		if err := store.Delete(ctx, "a"); err != nil || slices.Contains(told, nil) {
			t.Fatalf("error = %v; told %v", err, told)
		}
		failure, start = syscall.EACCES, time.Now()
		if err := store.Put(ctx, "a", nil); !errors.Is(err, fs.ErrPermission) || time.Since(start) > 0 {
			t.Fatalf("a refusal gave %v after %v", err, time.Since(start))
		}
		failure = nil
		if err := store.Put(ctx, "a", nil); err != nil || told[len(told)-1] != nil {
			t.Fatalf("error = %v; told %v", err, told)
		}
	})
}
