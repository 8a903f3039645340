package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// keysLookedUp is how many of a table's rows are also fetched by key.
const keysLookedUp = 4

// A mirror is a pipeline and its source, with methods that end the test on an error.
type mirror struct {
	*testbed.Pipeline
	t        *testing.T
	source   *testbed.Server
	database string // in the warehouse
}

// The sets of servers that tests run on.
var (
	mysqls     = []testbed.Flavor{testbed.MySQL, testbed.MariaDB}
	postgreses = []testbed.Flavor{testbed.Postgres, testbed.PostgresLatest}
	sources    = []testbed.Flavor{testbed.MySQL, testbed.MariaDB, testbed.Postgres}
	allServers = slices.Concat(mysqls, postgreses)

	mysqlAndPostgres = []testbed.Flavor{testbed.MySQL, testbed.Postgres}
)

// narrowed is all the servers under make soak, and only the quick ones under make test.
func narrowed(all []testbed.Flavor, quick ...testbed.Flavor) []testbed.Flavor {
	if testbed.Soaking() {
		return all
	}
	return quick
}

// onEach runs a test on each of the servers, side by side with other tests.
func onEach(t *testing.T, flavors []testbed.Flavor, test func(t *testing.T, flavor testbed.Flavor)) {
	t.Helper()
	t.Parallel()
	for _, flavor := range flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			test(t, flavor)
		})
	}
}

// digestOfI is SQL for 128 hex digits made from the column i.
func digestOfI(flavor testbed.Flavor) string {
	return testbed.Pick(flavor, "SHA2(i, 512)", "encode(sha512(i::text::bytea), 'hex')")
}

// startShop starts a server and runs a script in its new database.
func startShop(t *testing.T, flavor testbed.Flavor, script string, serverFlags ...string) *testbed.Server {
	t.Helper()
	source := testbed.Start(t, flavor, serverFlags...)
	source.Exec(t, testbed.Pick(flavor, "CREATE DATABASE shop; USE shop;\n", "")+script)
	return source
}

func newMirror(t *testing.T, source *testbed.Server, settings testbed.Settings) *mirror {
	t.Helper()
	pipeline, err := testbed.NewPipeline(binary, t.TempDir(), source, settings)
	testbed.Must(t, err)
	return &mirror{pipeline, t, source, source.Flavor.Database()}
}

// in returns the mirror for use in a subtest.
func (m *mirror) in(t *testing.T) *mirror { return &mirror{m.Pipeline, t, m.source, m.database} }

func (m *mirror) must(err error) {
	m.t.Helper()
	testbed.Must(m.t, err)
}

// exec runs a script on the source, in the mirrored database.
func (m *mirror) exec(script string) {
	m.t.Helper()
	m.source.Exec(m.t, testbed.Pick(m.source.Flavor, "USE shop;\n", "")+script)
}

// queryInt returns the last column of a query's first row.
func (m *mirror) queryInt(sql string) int64 {
	m.t.Helper()
	rows, err := m.source.Query(sql)
	m.must(err)
	n, err := strconv.ParseInt(rows[0][len(rows[0])-1], 10, 64)
	m.must(err)
	return n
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

func (m *mirror) tableStatus(table string) testbed.TableStatus {
	m.t.Helper()
	return m.status().Table(m.database + "." + table)
}

func (m *mirror) awaitState(daemon *testbed.Command, table, state string) {
	m.t.Helper()
	m.awaitStatus(daemon, table+" "+state, func(s testbed.Status) bool { return s.Table(m.database+"."+table).State == state })
}

// assertParked checks the reason against a pattern.
func (m *mirror) assertParked(table, reason string) {
	m.t.Helper()
	if got := m.tableStatus(table); got.State != "parked" || !regexp.MustCompile(reason).MatchString(got.Reason) {
		m.t.Fatalf("want %s parked for a reason with %#q, but it is %+v", table, reason, got)
	}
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
	ids, err := testbed.Snapshots(m.Warehouse, m.database, table)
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
		_, err := m.Verify(m.source, m.database, table)
		return err
	}))
}

// awaitRows is a cheaper awaitEqual for rows that are known: it scans only when the table's files have changed.
func (m *mirror) awaitRows(daemon *testbed.Command, table string, want testbed.Table) {
	m.t.Helper()
	var scanned []string
	difference := fmt.Errorf("%s has no files", table)
	m.must(daemon.Await(func() error {
		if files := filesUnder(m.t, testbed.TableDir(m.Warehouse, m.database, table)); !slices.Equal(files, scanned) {
			got, err := m.Scan(m.database, table)
			if err == nil {
				scanned, err = files, testbed.Compare(got, want)
			}
			if err == nil {
				return nil
			}
			difference = fmt.Errorf("the mirror of %s: %w", table, err)
		}
		return difference
	}))
}

// assertEqual compares tables with the source through all three readers, and by key through Java.
func (m *mirror) assertEqual(tables ...string) {
	m.t.Helper()
	for _, table := range tables {
		m.assertMirrors(table, table)
	}
}

// assertMirrors is assertEqual for a table whose mirror may have another name.
func (m *mirror) assertMirrors(table, sink string) {
	m.t.Helper()
	want := m.source.Expected(m.t, m.database, table)
	m.assertReadAs(sink, want)
	m.assertFoundByKey(sink, want, keysLookedUp)
}

func (m *mirror) assertReadAs(table string, want testbed.Table) {
	m.t.Helper()
	m.assertRows("Java", table, testbed.Java(m.t).Read(m.t, m.Warehouse, m.database, table), want)
	m.assertRows("pypaimon", table, testbed.Python(m.t).Read(m.t, m.Warehouse, m.database, table), want)
	scanned, err := m.Scan(m.database, table)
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
		got := testbed.Java(m.t).Lookup(m.t, m.Warehouse, m.database, table, want.KeyOf(row)...)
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

func (m *mirror) assertCopies(table string, copies int) {
	m.t.Helper()
	if got := m.tableStatus(table); got.State != "streaming" || got.Copies != copies {
		m.t.Errorf("want %s streaming after %d copies, but it is %+v", table, copies, got)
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
