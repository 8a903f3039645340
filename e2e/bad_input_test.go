package e2e_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A fault is a mistake in a pipeline or its server, and what its message must match, in any case.
type fault struct {
	name       string
	arrange    func(m *mirror)
	cause, fix string
}

var faults = []fault{
	{"wrong password", func(m *mirror) {
		m.must(m.Configure(testbed.Settings{"source/password": "not-" + testbed.Password}))
	}, "denied|refused|authentication failed", `source\.password`},
	{"unreachable host", func(m *mirror) {
		closed, err := testbed.FreePort()
		m.must(err)
		m.must(m.Configure(testbed.Settings{"source/port": fmt.Sprint(closed)}))
	}, `127\.0\.0\.1:\d+`, "hostname"},
	{"unwritable warehouse", func(m *mirror) {
		// Permissions do not stop root, but a file in the way does.
		m.must(m.Configure(testbed.Settings{"sink/catalog.properties.warehouse": filepath.Join(m.File, "lake")}))
	}, `write.*pipeline\.yaml/lake`, "another path"},
	{"pattern that matches nothing", func(m *mirror) {
		m.must(m.Configure(testbed.Settings{"source/tables": testbed.Pick(m.source.Flavor, "shop.nothing", "shop.public.nothing")}))
	}, `shop\.(public\.)?nothing`, `source\.tables`},
}

var mysqlFaults = []fault{
	{"no REPLICATION SLAVE grant", withOnly("SELECT, SHOW DATABASES, REPLICATION CLIENT"), "REPLICATION SLAVE", "GRANT .* TO"},
	{"no REPLICATION CLIENT grant", withOnly("SELECT, SHOW DATABASES, REPLICATION SLAVE"), "REPLICATION CLIENT|BINLOG MONITOR", "GRANT .* TO"},
	{"no SELECT grant", withOnly("SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT"), "SELECT", "GRANT"},
	{"statement format", func(m *mirror) {
		m.exec("SET GLOBAL binlog_format = STATEMENT")
		m.t.Cleanup(func() { m.exec("SET GLOBAL binlog_format = ROW") })
	}, "binlog_format.*STATEMENT", "binlog_format ?= ?'?ROW"},
	{"binlog off", func(m *mirror) { // last, as it is not undone
		m.source.Restart(m.t, "--skip-log-bin")
	}, "off|disabled", "log.bin"},
}

var postgresFaults = []fault{
	{"no REPLICATION", func(m *mirror) {
		m.exec("RESET ROLE; ALTER ROLE cdc NOREPLICATION")
		m.t.Cleanup(func() { m.exec("RESET ROLE; ALTER ROLE cdc REPLICATION") })
	}, "REPLICATION", "ALTER ROLE .*cdc.* REPLICATION"},
	{"no free slot", func(m *mirror) {
		m.exec("SELECT pg_create_physical_replication_slot('taken_' || i) FROM generate_series(1, current_setting('max_replication_slots')::int) i")
		m.t.Cleanup(func() { m.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots") })
	}, "slots", "max_replication_slots"},
	{"wal_level", func(m *mirror) { // last, as it is not undone
		m.source.Restart(m.t, "--wal_level=replica")
	}, "wal_level.*replica", "wal_level ?= ?'?logical"},
}

func withOnly(grants string) func(*mirror) {
	return func(m *mirror) {
		m.exec(fmt.Sprintf("DROP USER IF EXISTS limited; CREATE USER limited IDENTIFIED BY '%s'; GRANT %s ON *.* TO limited;",
			testbed.Password, grants))
		m.must(m.Configure(testbed.Settings{"source/username": "limited"}))
	}
}

func TestFaultsAreRefusedWithCauseAndFix(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MySQL, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		source := startShop(t, flavor, notesTable)
		for _, fault := range slices.Concat(faults, testbed.Pick(flavor, mysqlFaults, postgresFaults)) {
			t.Run(fault.name, func(t *testing.T) {
				m := newMirror(t, source, nil)
				fault.arrange(m)
				for _, verb := range []string{"check", "run"} {
					assertExplains(t, m.expectExit(testbed.ExitFailed, verb, m.File), fault.cause, fault.fix)
				}
				if files := filesUnder(t, filepath.Join(m.Warehouse, m.database+".db")); len(files) > 0 {
					t.Errorf("a refused run wrote %v", files)
				}
			})
		}
	})
}

func TestForeignTableIsParkedAndUntouched(t *testing.T) {
	t.Parallel()
	source := startShop(t, testbed.MariaDB, notesTable+"CREATE TABLE bystander (id INT PRIMARY KEY); INSERT INTO bystander VALUES (1);")
	for name, makeForeignTable := range map[string]func(m *mirror){
		"made by another pipeline": func(m *mirror) {
			newMirror(m.t, source, testbed.Settings{
				"pipeline/name": "neighbour", "source/tables": "shop.notes", "sink/catalog.properties.warehouse": m.Warehouse,
			}).catchUp()
		},
		"made by another engine and still empty": func(m *mirror) {
			dir := filepath.Join(testbed.TableDir(m.Warehouse, m.database, "notes"), "schema")
			m.must(os.MkdirAll(dir, 0o750))
			m.must(os.WriteFile(filepath.Join(dir, "schema-0"), []byte(`{"version": 3, "id": 0,
				"fields": [{"id": 0, "name": "title", "type": "STRING NOT NULL"}], "highestFieldId": 0,
				"partitionKeys": [], "primaryKeys": ["title"], "options": {"bucket": "1"}, "timeMillis": 0}`), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, source, nil)
			makeForeignTable(m)
			foreign := testbed.TableDir(m.Warehouse, m.database, "notes")
			before := digests(t, foreign)

			const fix = "move|remove|delete|drop|another warehouse"
			assertExplains(t, m.expectExit(testbed.ExitTableFault, "check", m.File), `shop\.notes`, fix)
			assertExplains(t, m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up"), `shop\.notes`, fix)
			if got := m.status().Table("shop.notes"); got.State != "parked" || got.Reason == "" {
				t.Errorf("want the table parked with a reason, but it is %+v", got)
			}
			if !maps.Equal(digests(t, foreign), before) {
				t.Error("the foreign table's files changed")
			}
			m.assertEqual("bystander")

			m.must(os.RemoveAll(foreign))
			m.catchUp()
			m.assertEqual("notes")
		})
	}
}

func TestSecondDaemonIsRefused(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.MariaDB, notesTable), testbed.Settings{"daemon/checkpoint.interval": "100ms"})
	first := m.startDaemon()
	m.awaitStreaming(first)

	assertExplains(t, m.expectExit(testbed.ExitFailed, "run", m.File), "already|another", "stop")
	m.expectExit(testbed.ExitDone, "check", m.File) // it starts no daemon, so it may run beside one

	m.exec("DELETE FROM notes WHERE id = 1")
	m.awaitEqual(first, "notes")
	m.must(first.Terminate())
	m.assertEqual("notes")
	m.assertCopiedOnce()
}

func TestUnknownKeyIsBadUsage(t *testing.T) {
	t.Parallel()
	m := newMirror(t, testbed.Start(t, testbed.MariaDB), testbed.Settings{"daemon/memmory": "1GiB"})
	for _, verb := range []string{"check", "run"} {
		assertExplains(t, m.expectExit(testbed.ExitUsage, verb, m.File), "memmory", `pipeline\.yaml:\d+:\d+`)
	}
}

func assertExplains(t *testing.T, result testbed.Result, patterns ...string) {
	t.Helper()
	// Temporary folders are named after the test, and must not be what matches.
	output := regexp.MustCompile(`/Test[^/]+`).ReplaceAll(slices.Concat(result.Stdout, result.Stderr), nil)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?i)" + pattern).Match(output) {
			t.Errorf("want a message that matches %#q, but %s", pattern, result)
		}
	}
	assertNoPassword(t, result)
}

func assertNoPassword(t *testing.T, result testbed.Result) {
	t.Helper()
	if bytes.Contains(slices.Concat(result.Stdout, result.Stderr), []byte(testbed.Password)) {
		t.Errorf("%s printed the password", result.Args[0])
	}
}

func digests(t *testing.T, dir string) map[string][sha256.Size]byte {
	t.Helper()
	sums := map[string][sha256.Size]byte{}
	for _, file := range filesUnder(t, dir) {
		content, err := os.ReadFile(file)
		testbed.Must(t, err)
		sums[file] = sha256.Sum256(content)
	}
	return sums
}
