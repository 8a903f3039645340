package election

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lead(t *testing.T, options Options) (*Node, context.Context) {
	t.Helper()
	node, err := Start(options)
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	leading, err := node.Lead(t.Context())
	must(t, err)
	return node, leading
}

func TestLeadershipEndsWithTheNode(t *testing.T) {
	node, leading := lead(t, Options{Dir: t.TempDir()})
	must(t, leading.Err())
	must(t, node.Close())
	<-leading.Done()
	if _, err := node.Lead(t.Context()); !errors.Is(err, errClosed) || !errors.Is(context.Cause(leading), errClosed) {
		t.Fatalf("after Close: Lead gives %v, and the context ended with %v", err, context.Cause(leading))
	}
}

func TestTheTermOutlivesTheProcess(t *testing.T) {
	dir := t.TempDir()
	for want := range uint64(3) {
		node, _ := lead(t, Options{Dir: dir})
		if got := node.raft.CurrentTerm(); got != firstTerm+1+want {
			t.Errorf("start %d leads in term %d", want, got)
		}
		must(t, node.Close())
	}
}

func TestRaftLogsOnlyAtDebugLevel(t *testing.T) {
	for level, wantLines := range map[slog.Level]bool{slog.LevelInfo: false, slog.LevelDebug: true} {
		var log bytes.Buffer
		node, _ := lead(t, Options{Dir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: level}))})
		must(t, node.Close())
		if (log.Len() > 0) != wantLines {
			t.Errorf("at %v the log is %q", level, log.String())
		}
	}
}

func TestUnusableStateIsRefusedAndSafeToDelete(t *testing.T) {
	const page = 4096
	rewrite := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			content, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, change(content), 0o600))
		}
	}
	for name, damage := range map[string]func(t *testing.T, path string){
		"empty":     rewrite(func([]byte) []byte { return nil }),
		"garbage":   rewrite(func(old []byte) []byte { return bytes.Repeat([]byte("x"), len(old)) }),
		"cut short": rewrite(func(old []byte) []byte { return old[:2*page] }),
		"bad pages": rewrite(func(old []byte) []byte { return append(old[:2*page], make([]byte, len(old)-2*page)...) }),
		"newer format": func(t *testing.T, path string) {
			store, err := openStore(path)
			must(t, err)
			must(t, errors.Join(store.Set([]byte(versionKey), []byte("2")), store.Close()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{Dir: filepath.Join(t.TempDir(), "raft")}
			node, _ := lead(t, options)
			must(t, node.Close())
			damage(t, filepath.Join(options.Dir, databaseName))
			if _, err := Start(options); err == nil || !strings.Contains(err.Error(), "safe to delete") || !strings.Contains(err.Error(), options.Dir) {
				t.Fatalf("got %v", err)
			}
			must(t, os.RemoveAll(options.Dir))
			lead(t, options)
		})
	}
}

func TestStateOfAnotherProcessIsRefused(t *testing.T) {
	dir := t.TempDir()
	lead(t, Options{Dir: dir})
	if _, err := Start(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("while open: %v", err)
	}
}
