package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestTwoBrokenTablesOfFiftyStopNoOther(t *testing.T) {
	onEach(t, narrowed(mysqlAndPostgres, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		var healthy []string
		for i := range 48 {
			healthy = append(healthy, fmt.Sprint("busy_", i))
		}
		broken := []string{"unkeyed", "unreadable"}
		all := slices.Concat(healthy, broken)
		rate := "2000" // the large copies must last until the test has broken them
		if testbed.Racing() {
			rate = "500"
		}
		m := newMirror(t, startShop(t, flavor, counterTables(5, healthy...)+counterTables(10_000, broken...)), testbed.Settings{
			"daemon/checkpoint.interval":      "500ms",
			"daemon/copy.max-rows-per-second": rate,
		})
		if !flavor.IsPostgres() { // a grant on everything cannot be taken back for one table
			m.exec("REVOKE SELECT ON *.* FROM cdc;" + forEach(all, "GRANT SELECT ON %s TO cdc;"))
		}
		load := m.count(all...)
		daemon := m.startDaemon()
		m.awaitStatus(daemon, "the two large tables being read", func(s testbed.Status) bool {
			return s.Table(m.database+".unkeyed").Copy.Rows > 0 && s.Table(m.database+".unreadable").State == "copying"
		})

		m.exec("REVOKE SELECT ON unreadable FROM cdc; ALTER TABLE unkeyed DROP " + testbed.Pick(flavor, "PRIMARY KEY", "CONSTRAINT unkeyed_pkey"))
		for _, table := range broken {
			m.awaitState(daemon, table, "parked")
			if m.latestSnapshot(table) != 0 {
				t.Fatalf("the copy of %s ended before the table was broken", table)
			}
		}
		m.assertParked("unkeyed", "key")
		m.assertParked("unreadable", "GRANT SELECT")
		m.awaitFresh(daemon, -1, healthy...) // after their first copies
		m.awaitFresh(daemon, -2, healthy...)

		m.exec("GRANT SELECT ON unreadable TO cdc; ALTER TABLE unkeyed ADD PRIMARY KEY (id)")
		m.awaitStreaming(daemon)
		m.must(load.Stop())
		m.awaitFresh(daemon, -3, all...)
		m.must(daemon.Terminate())
		m.assertEqual(broken...)
		for _, table := range healthy {
			m.assertJavaReads(table, table)
		}
		m.assertCopiedOnce()
	})
}

func counterTables(rows int, names ...string) string {
	return forEach(names, "CREATE TABLE %[1]s (id INT PRIMARY KEY, n INT); INSERT INTO %[1]s SELECT i, 0 FROM "+testbed.Series(rows)+";")
}

func forEach(tables []string, statement string) string {
	var script strings.Builder
	for _, table := range tables {
		fmt.Fprintf(&script, statement+"\n", table)
	}
	return script.String()
}

// count keeps writing to counter tables. Postgres refuses updates of a published table that has
// lost its key, so the one named unkeyed gets only inserts.
func (m *mirror) count(tables ...string) *testbed.Load {
	var lastID atomic.Int64
	load := m.source.StartLoad(1, 5*time.Millisecond, func(random *rand.Rand) []string {
		table := tables[random.IntN(len(tables))]
		statements := []string{fmt.Sprintf("INSERT INTO %s.%s VALUES (%d, 0)", m.database, table, 1_000_000+lastID.Add(1))}
		if table == "unkeyed" {
			return statements
		}
		return append(statements, fmt.Sprintf("UPDATE %s.%s SET n = n + 1 WHERE id = %d", m.database, table, 1+random.IntN(5)))
	})
	m.t.Cleanup(func() { _ = load.Stop() }) // for a test that fails early
	return load
}

// awaitFresh writes a row to each counter table, and waits until the mirrors show it.
func (m *mirror) awaitFresh(daemon *testbed.Command, id int, tables ...string) {
	m.t.Helper()
	m.exec(forEach(tables, "INSERT INTO %s "+fmt.Sprintf("VALUES (%d, 0);", id)))
	for _, table := range tables {
		m.must(daemon.Await(func() error {
			got, err := m.Scan(m.database, table)
			if err == nil && !slices.Contains(got.Rows, testbed.NewRow(fmt.Sprint(id), "0")) {
				err = fmt.Errorf("the mirror of %s lacks the row %d", table, id)
			}
			return err
		}))
	}
}
