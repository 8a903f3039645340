package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, store Store, path, want string) {
	t.Helper()
	if got, err := store.Get(t.Context(), path); err != nil || string(got) != want {
		t.Fatalf("Get(%s) = %.20q, %v; want %.20q", path, got, err, want)
	}
}

func wantError(t *testing.T, err, want error, path string) {
	t.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
		t.Fatalf("error = %v; want %v naming %q", err, want, path)
	}
}

var contract = map[string]func(*testing.T, Store){
	"absent files": func(t *testing.T, store Store) {
		_, err := store.Get(t.Context(), "a/b")
		wantError(t, err, fs.ErrNotExist, "a/b")
		_, err = store.Open(t.Context(), "a/b")
		wantError(t, err, fs.ErrNotExist, "a/b")
		must(t, store.Delete(t.Context(), "a/b"))
		if entries, err := store.List(t.Context(), "a"); err != nil || len(entries) > 0 {
			t.Fatalf("List = %v, %v", entries, err)
		}
	},
	"puts": func(t *testing.T, store Store) {
		must(t, store.PutIfAbsent(t.Context(), "a/b/c", []byte("first")))
		wantError(t, store.PutIfAbsent(t.Context(), "a/b/c", []byte("second")), fs.ErrExist, "a/b/c")
		wantContent(t, store, "a/b/c", "first")
		must(t, store.Put(t.Context(), "a/b/c", []byte("3")))
		wantContent(t, store, "a/b/c", "3")
		must(t, store.PutHint(t.Context(), "a/b/c", nil))
		wantContent(t, store, "a/b/c", "")
		must(t, store.Delete(t.Context(), "a/b/c"))
		must(t, store.PutIfAbsent(t.Context(), "a/b/c", []byte("again")))
	},
	"listing": func(t *testing.T, store Store) {
		must(t, store.CreateAll(t.Context(), []File{{"d/b", []byte("b")}, {"d/a/x", nil}, {"d/.hidden", nil}, {"dd/c", nil}}))
		wantContent(t, store, "d/b", "b")
		for folder, want := range map[string][]Entry{"d": {{"a", true}, {"b", false}}, "": {{"d", true}, {"dd", true}}} {
			if got, err := store.List(t.Context(), folder); err != nil || !slices.Equal(got, want) {
				t.Errorf("List(%q) = %v, %v; want %v", folder, got, err, want)
			}
		}
	},
	"large files": func(t *testing.T, store Store) {
		content := bytes.Repeat([]byte("0123456789"), 50_000)
		w, err := store.Create(t.Context(), "d/big")
		must(t, err)
		for piece := range slices.Chunk(content, 7001) {
			_, err := w.Write(piece)
			must(t, err)
		}
		must(t, w.Commit())
		w.Abort()
		_, err = store.Create(t.Context(), "d/big")
		wantError(t, err, fs.ErrExist, "d/big")

		r, err := store.Open(t.Context(), "d/big")
		must(t, err)
		tail := make([]byte, 3)
		if _, err := r.ReadAt(tail, r.Size()-3); err != nil || string(tail) != "789" || r.Size() != int64(len(content)) {
			t.Fatalf("read %q of %d bytes, %v", tail, r.Size(), err)
		}
		must(t, r.Close())

		w, err = store.Create(t.Context(), "d/aborted")
		must(t, err)
		w.Abort()
		_, err = store.Get(t.Context(), "d/aborted")
		wantError(t, err, fs.ErrNotExist, "d/aborted")
	},
	"whole folders": func(t *testing.T, store Store) {
		must(t, store.CreateAll(t.Context(), []File{{"d/a/x", nil}, {"d/b", nil}, {"dd/c", nil}}))
		for range 2 {
			must(t, store.Sync(t.Context(), "d"))
			must(t, store.DeleteAll(t.Context(), "d"))
		}
		if got, err := store.List(t.Context(), ""); err != nil || !slices.Equal(got, []Entry{{"dd", true}}) {
			t.Fatalf("List = %v, %v", got, err)
		}
		must(t, store.Put(t.Context(), "d/a/x", nil))
	},
	"paths stay inside": func(t *testing.T, store Store) {
		for _, path := range []string{"../x", "a/../../x", "a//b", ""} {
			wantError(t, store.Put(t.Context(), path, nil), fs.ErrInvalid, path)
			wantError(t, store.Delete(t.Context(), path), fs.ErrInvalid, path)
		}
	},
	"cancelled": func(t *testing.T, store Store) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		wantError(t, store.Put(ctx, "a", nil), context.Canceled, "")
	},
	"one of racing puts wins, and is never seen in part": func(t *testing.T, store Store) {
		for round := range 10 {
			path := fmt.Sprintf("race/%d/file", round)
			errs, seen := make([]error, 8), make([][]byte, 8)
			content := func(racer int) string { return strings.Repeat(fmt.Sprint(racer), 10_000) }
			var racers sync.WaitGroup
			for racer := range errs {
				racers.Go(func() {
					errs[racer] = store.PutIfAbsent(t.Context(), path, []byte(content(racer)))
					seen[racer], _ = store.Get(t.Context(), path) // a failure shows as wrong content
				})
			}
			racers.Wait()
			winner := slices.Index(errs, nil)
			for racer, err := range errs {
				if racer != winner {
					wantError(t, err, fs.ErrExist, path)
				}
				if string(seen[racer]) != content(winner) {
					t.Fatalf("racer %d saw %d bytes that are not those of racer %d", racer, len(seen[racer]), winner)
				}
			}
		}
	},
}

func TestContract(t *testing.T) {
	for kind, open := range map[string]func(root string) Store{
		"local":    func(root string) Store { return NewLocal(root) },
		"scratch":  func(root string) Store { return NewScratch(root) },
		"retrying": func(root string) Store { return NewRetrying(NewLocal(root), RetryOptions{Clock: clock.System{}}) },
		"memory":   func(string) Store { return NewMemory() },
	} {
		for name, test := range contract {
			t.Run(kind+"/"+name, func(t *testing.T) { test(t, open(filepath.Join(t.TempDir(), "new", "root"))) })
		}
	}
}

func TestLocalLeavesNoTemporaryFiles(t *testing.T) {
	store := NewLocal(t.TempDir())
	must(t, store.Put(t.Context(), "a", nil))
	must(t, store.PutIfAbsent(t.Context(), "b", nil))
	wantError(t, store.PutIfAbsent(t.Context(), "b", nil), fs.ErrExist, "b")
	if entries, err := os.ReadDir(store.Root()); err != nil || len(entries) != 2 {
		t.Fatalf("the folder has %v, %v", entries, err)
	}
}

func TestLocalRemakesRemovedFolders(t *testing.T) {
	store := NewLocal(filepath.Join(t.TempDir(), "root"))
	for _, path := range []string{"a/b/file", "a/b/file", "a/c/file"} {
		must(t, store.PutIfAbsent(t.Context(), path, []byte("x")))
		must(t, os.RemoveAll(store.Root()))
	}
}

func TestFileInPlaceOfFolderIsNoLostRace(t *testing.T) {
	store := NewLocal(t.TempDir())
	must(t, store.Put(t.Context(), "a", nil))
	if err := store.PutIfAbsent(t.Context(), "a/b", nil); err == nil || errors.Is(err, fs.ErrExist) {
		t.Fatalf("error = %v", err)
	}
}
