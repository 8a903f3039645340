package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// database is what every test mirrors.
const database = "shop"

// keysLookedUp is how many of a table's rows are also fetched by key.
const keysLookedUp = 4

// A mirror is a pipeline and its source, with methods that end the test on an error.
type mirror struct {
	*testbed.Pipeline
	t      *testing.T
	source *testbed.Server
}

// onEachFlavor runs a test on both servers, side by side with other tests.
func onEachFlavor(t *testing.T, test func(t *testing.T, flavor testbed.Flavor)) {
	t.Helper()
	t.Parallel()
	testbed.EachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		t.Parallel()
		test(t, flavor)
	})
}

// startShop starts a server and runs a script in its new database.
func startShop(t *testing.T, flavor testbed.Flavor, script string, serverFlags ...string) *testbed.Server {
	t.Helper()
	source := testbed.Start(t, flavor, serverFlags...)
	source.Exec(t, "CREATE DATABASE shop; USE shop;\n"+script)
	return source
}

func newMirror(t *testing.T, source *testbed.Server, settings testbed.Settings) *mirror {
	t.Helper()
	pipeline, err := testbed.NewPipeline(binary, t.TempDir(), source, settings)
	testbed.Must(t, err)
	return &mirror{pipeline, t, source}
}

func (m *mirror) must(err error) {
	m.t.Helper()
	testbed.Must(m.t, err)
}

// exec runs a script on the source, in the mirrored database.
func (m *mirror) exec(script string) {
	m.t.Helper()
	m.source.Exec(m.t, "USE shop;\n"+script)
}

// expectExit runs a verb and ends the test unless it exits with the code.
func (m *mirror) expectExit(code int, args ...string) testbed.Result {
	m.t.Helper()
	result, err := m.Run(args...)
	m.must(err)
	if result.ExitCode != code {
		m.t.Fatalf("want exit code %d, but %s", code, result)
	}
	return result
}

func (m *mirror) catchUp() testbed.Result {
	m.t.Helper()
	return m.expectExit(testbed.ExitDone, "run", m.File, "--until-caught-up")
}

func (m *mirror) startDaemon() *testbed.Command {
	m.t.Helper()
	daemon, err := m.Start("run", m.File)
	m.must(err)
	m.t.Cleanup(daemon.Kill)
	return daemon
}

// crash kills a daemon, which must not have ended by itself.
func (m *mirror) crash(daemon *testbed.Command) {
	m.t.Helper()
	daemon.Kill()
	result, err := daemon.Result()
	m.must(err)
	if result.ExitCode != -1 {
		m.t.Fatalf("before it was killed, %s", result)
	}
}

func (m *mirror) status() testbed.Status {
	m.t.Helper()
	status, err := m.Status()
	m.must(err)
	return status
}

func (m *mirror) awaitStatus(daemon *testbed.Command, what string, reached func(testbed.Status) bool) {
	m.t.Helper()
	m.must(daemon.Await(func() error {
		status, err := m.Status()
		if err == nil && !reached(status) {
			err = fmt.Errorf("want %s, but the status is %+v", what, status)
		}
		return err
	}))
}

func (m *mirror) awaitStreaming(daemon *testbed.Command) {
	m.t.Helper()
	m.awaitStatus(daemon, "every table streaming", testbed.Status.Streaming)
}

func (m *mirror) awaitCheckpoints(daemon *testbed.Command, count int64) {
	m.t.Helper()
	target := m.status().Checkpoint + count
	m.awaitStatus(daemon, fmt.Sprint("checkpoint ", target), func(s testbed.Status) bool { return s.Checkpoint >= target })
}

func (m *mirror) snapshots(table string) []int64 {
	m.t.Helper()
	ids, err := testbed.Snapshots(m.Warehouse, database, table)
	m.must(err)
	return ids
}

// latestSnapshot returns 0 while there is none.
func (m *mirror) latestSnapshot(table string) int64 {
	m.t.Helper()
	return slices.Max(append(m.snapshots(table), 0))
}

func (m *mirror) awaitSnapshots(daemon *testbed.Command, table string, count int64) {
	m.t.Helper()
	target := m.latestSnapshot(table) + count
	m.must(daemon.Await(func() error {
		if latest := m.latestSnapshot(table); latest < target {
			return fmt.Errorf("%s is at snapshot %d, want %d", table, latest, target)
		}
		return nil
	}))
}

// awaitEqual waits until a running daemon has published the table as it is now.
func (m *mirror) awaitEqual(daemon *testbed.Command, table string) {
	m.t.Helper()
	m.must(daemon.Await(func() error {
		_, err := m.Verify(m.source, database, table)
		return err
	}))
}

// assertEqual compares tables with the source through all three readers, and by key through Java.
func (m *mirror) assertEqual(tables ...string) {
	m.t.Helper()
	for _, table := range tables {
		want := m.source.Expected(m.t, database, table)
		m.assertReadAs(table, want)
		m.assertFoundByKey(table, want, keysLookedUp)
	}
}

func (m *mirror) assertReadAs(table string, want testbed.Table) {
	m.t.Helper()
	m.assertRows("Java", table, testbed.Java(m.t).Read(m.t, m.Warehouse, database, table), want)
	m.assertRows("pypaimon", table, testbed.Python(m.t).Read(m.t, m.Warehouse, database, table), want)
	scanned, err := m.Scan(database, table)
	m.must(err)
	m.assertRows("scan", table, scanned, want)
}

func (m *mirror) assertRows(reader, table string, got, want testbed.Table) {
	m.t.Helper()
	if err := testbed.Compare(got, want); err != nil {
		m.t.Fatalf("%s, read by %s: %v", table, reader, err)
	}
}

// assertFoundByKey looks up rows spread evenly from the first to the last.
func (m *mirror) assertFoundByKey(table string, want testbed.Table, count int) {
	m.t.Helper()
	count = min(count, len(want.Rows))
	for i := range count {
		row := want.Rows[i*(len(want.Rows)-1)/max(count-1, 1)]
		got := testbed.Java(m.t).Lookup(m.t, m.Warehouse, database, table, want.KeyOf(row)...)
		m.assertRows("Java with a key predicate", table,
			testbed.Table{Schema: want.Schema, Rows: got}, testbed.Table{Schema: want.Schema, Rows: []testbed.Row{row}})
	}
}

// assertCopiedOnce guards against a mirror that is right only because it was copied again.
func (m *mirror) assertCopiedOnce() {
	m.t.Helper()
	status := m.status()
	if !status.Streaming() || slices.ContainsFunc(status.Tables, func(t testbed.TableStatus) bool { return t.Copies != 1 }) {
		m.t.Errorf("want every table streaming after one copy, but the status is %+v", status)
	}
}

// filesUnder lists the files in a folder and below it. A missing folder has none.
func filesUnder(t *testing.T, dir string) []string {
	t.Helper()
	var files []string
	testbed.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}
