package postgres

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func testCapture(f *fixture) {
	f.exec(`CREATE TABLE "Parent ""x""" (id int PRIMARY KEY); CREATE TABLE heir () INHERITS ("Parent ""x""");
		CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF root DEFAULT`)
	if err := f.source.Capture(f.Context(), public("root")); !errors.Is(err, source.ErrUnavailable) {
		f.Errorf("without a publication got %v, want ErrUnavailable", err)
	}
	f.must(f.source.ensurePublication(f.Context()))
	var calls sync.WaitGroup
	for _, name := range []string{`Parent "x"`, "heir", "root", `Parent "x"`, "heir", "root", "root", "root"} {
		calls.Go(func() {
			if err := f.source.Capture(f.Context(), public(name)); err != nil {
				f.Errorf("%s: %v", name, err)
			}
		})
	}
	calls.Wait()
	f.expectPublished(`Parent "x" root`)
	f.exec(`UPDATE "Parent ""x""" SET id = 1`)
	if err := f.source.Capture(f.Context(), public("leaf")); !errors.Is(err, source.ErrNoTable) {
		f.Errorf("a partition gives %v, want ErrNoTable", err)
	}
}

// logLines passes on what a logger writes.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

// startWaiting starts a capture in a new source, and returns once it says that it waits for whom.
func (f *fixture) startWaiting(ctx context.Context, name, whom string) <-chan error {
	f.Helper()
	lines, done := make(logLines, 1), make(chan error, 1)
	s := f.open(func(o *Options) { o.Logger = slog.New(slog.NewTextHandler(lines, nil)) })
	go func() { done <- s.Capture(ctx, public(name)) }()
	select {
	case err := <-done:
		f.Fatalf("the capture ended with %v while %s was open", err, whom)
	case line := <-lines:
		if !strings.Contains(line, whom) {
			f.Errorf("the log says %s, and not %s", line, whom)
		}
	}
	return done
}

func testEarlierWriters(f *fixture) {
	f.exec("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p PARTITION OF t DEFAULT; CREATE TABLE unrelated (id int)")
	f.must(f.source.ensurePublication(f.Context()))
	earlier, later, bystander := f.connect(), f.connect(), f.connect()
	f.execIn(bystander, "BEGIN; SELECT FROM t; INSERT INTO unrelated VALUES (1)")
	f.execIn(earlier, "BEGIN; INSERT INTO p VALUES (1)")

	// The process that publishes the table dies, and the next one has to wait as well.
	ctx, die := context.WithCancel(f.Context())
	done := f.startWaiting(ctx, "t", "process")
	die()
	if err := <-done; !errors.Is(err, context.Canceled) {
		f.Errorf("got %v, want the context's error", err)
	}
	f.execIn(earlier, "PREPARE TRANSACTION 'earlier'")
	done = f.startWaiting(f.Context(), "t", "prepared transaction 'earlier'")
	f.execIn(later, "BEGIN; INSERT INTO t VALUES (2)")
	f.exec("COMMIT PREPARED 'earlier'")
	f.must(<-done)
	f.execIn(later, "COMMIT")

	// A later writer holds up no second copy, in this process or in one that resumes from its definition.
	watched := f.watch("t")
	f.execIn(later, "BEGIN; INSERT INTO t VALUES (3); PREPARE TRANSACTION 'later'")
	f.watch("t")
	f.source = f.open(nil)
	f.inspect(watched)
	f.watch("t")
	f.exec("ROLLBACK PREPARED 'later'")
	f.execIn(bystander, "ROLLBACK")
}

func testLockedTable(f *fixture) {
	f.exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.must(f.source.ensurePublication(f.Context()))
	ddl := f.connect()
	f.execIn(ddl, "BEGIN; ALTER TABLE t REPLICA IDENTITY NOTHING")
	if err := f.source.Capture(f.Context(), public("t")); !errors.Is(err, source.ErrUnavailable) {
		f.Errorf("got %v, want ErrUnavailable", err)
	}

	// This is what Capture has read when the identity goes before it gets its lock.
	var unlocked *table
	f.must(f.source.transact(f.Context(), oneSnapshot, lockWait, func(tx pgx.Tx) (err error) {
		_, unlocked, err = f.source.readAccepted(f.Context(), tx, public("t"))
		return err
	}))
	f.execIn(ddl, "COMMIT")
	_, err := f.source.publish(f.Context(), unlocked)
	f.expectError(err, "identity")
	f.expectPublished("")
}
