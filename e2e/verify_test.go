package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// verdict is one table of `cdc-sinkd verify --json`.
type verdict struct {
	Sink, Result, Reason string
	DifferingRows        int `json:"differing_rows"`
	UnverifiedRows       int `json:"unverified_rows"`
	Differences          []struct {
		Kind    string
		Key     []struct{ Column, Value string }
		Columns []string
	}
}

func (m *mirror) verify(exitCode int, args ...string) []verdict {
	m.t.Helper()
	var report struct{ Tables []verdict }
	m.must(json.Unmarshal(m.expectExit(exitCode, append([]string{"verify", m.File, "--json"}, args...)...).Stdout, &report))
	return report.Tables
}

// assertVerdicts takes a line for each table, followed by one for each of its differences.
func (m *mirror) assertVerdicts(verdicts []verdict, want ...string) {
	m.t.Helper()
	var got []string
	for _, v := range verdicts {
		got = append(got, strings.TrimPrefix(v.Sink, m.database+".")+" "+v.Result)
		for _, d := range v.Differences {
			got = append(got, fmt.Sprint(d.Kind, " ", d.Key, " ", d.Columns))
		}
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("verify found\n%s\nwant\n%s\nin full: %+v", strings.Join(got, "\n"), strings.Join(want, "\n"), verdicts)
	}
}

// execUnlogged changes a table so that the log's readers learn nothing. Postgres has no switch for
// that, so there the statements are rolled back and pg_surgery makes their row versions the live ones.
func (m *mirror) execUnlogged(table, statements string) {
	m.t.Helper()
	if !m.source.Flavor.IsPostgres() {
		m.exec("SET sql_log_bin = 0; " + statements)
		return
	}
	m.exec(fmt.Sprintf(`RESET ROLE; CREATE EXTENSION IF NOT EXISTS pg_surgery;
		BEGIN;
		CREATE TEMPORARY TABLE before AS SELECT ctid AS place FROM %[1]s;
		%[2]s;
		SELECT ARRAY(SELECT ctid FROM %[1]s EXCEPT SELECT place FROM before) AS born,
			ARRAY(SELECT place FROM before EXCEPT SELECT ctid FROM %[1]s) AS gone \gset
		ROLLBACK;
		SELECT heap_force_freeze('%[1]s', :'born') WHERE :'born' <> '{}';
		SELECT heap_force_kill('%[1]s', :'gone') WHERE :'gone' <> '{}';`, table, statements))
}

// stockTable has a key whose order on the server is not that of its bytes. The index on its
// other columns gives each Postgres row version index entries of its own, which execUnlogged needs.
func stockTable(flavor testbed.Flavor, rows int) string {
	return fmt.Sprintf(`CREATE TABLE stock (shelf VARCHAR(9) %s, id INT, price DECIMAL(30, 2), note VARCHAR(20), PRIMARY KEY (shelf, id)) %s;
		CREATE INDEX by_rest ON stock (price, note);
		INSERT INTO stock SELECT CASE WHEN i %% 2 = 0 THEN 'a' ELSE 'B' END, i, i, 'new' FROM %s;`,
		testbed.Pick(flavor, "COLLATE utf8mb4_general_ci", `COLLATE "und-x-icu"`), testbed.Pick(flavor, "", "WITH (autovacuum_enabled = off)"),
		testbed.Series(rows))
}

const stockDamage = `DELETE FROM stock WHERE id = 1; INSERT INTO stock VALUES ('c', -5, 0, ''); UPDATE stock SET note = NULL WHERE id = 3;
	UPDATE stock SET price = price + 0.01, note = 'NEW' WHERE id = 2500`

var stockDifferences = []string{
	"extra-row [{shelf B} {id 1}] []", "values [{shelf B} {id 3}] [note]", "values [{shelf a} {id 2500}] [price note]", "missing-row [{shelf c} {id -5}] []",
}

func TestVerifyFindsAndRepairsUnloggedChanges(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MariaDB, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		b := bank{flavor, 100}
		// Verify must not wait for the interval, nor take the daemon's place as a replica.
		settings := testbed.Settings{"sink/table.properties.bucket": "3", "daemon/checkpoint.interval": "1h"}
		if !flavor.IsPostgres() {
			settings["source/server-id"] = "77"
		}
		m := newMirror(t, startShop(t, flavor, stockTable(flavor, 5000)+b.schema()), settings)
		daemon := m.startDaemon()
		m.awaitStreaming(daemon)
		load, stock := b.open(m), m.database+".stock"
		m.assertVerdicts(m.verify(testbed.ExitDone, stock), "stock equal")

		m.execUnlogged("stock", stockDamage)
		m.exec("UPDATE stock SET note = 'logged' WHERE id BETWEEN 10 AND 20")
		m.assertVerdicts(m.verify(testbed.ExitTableFault, stock), append([]string{"stock differs"}, stockDifferences...)...)
		if text := m.expectExit(testbed.ExitTableFault, "verify", m.File, stock); !strings.Contains(string(text.Stdout), stock+": the row shelf=a, id=2500 differs in price, note") {
			t.Errorf("want the table, key and columns, but %s", text)
		}
		m.assertVerdicts(m.verify(testbed.ExitDone, stock, "--repair"), append([]string{"stock repaired"}, stockDifferences...)...)
		m.assertEqual("stock")

		m.must(load.Stop())
		m.assertVerdicts(m.verify(testbed.ExitDone), "accounts equal", "ledger equal", "stock equal")
		m.must(daemon.Terminate())
		m.assertCopiedOnce()
		m.assertNoLitter()
	})
}

func TestVerifyWithoutADaemon(t *testing.T) {
	onEach(t, narrowed(allServers, testbed.MySQL, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		m := newMirror(t, startShop(t, flavor, stockTable(flavor, 3000)+notesTable), nil)
		m.catchUp()
		m.execUnlogged("stock", stockDamage)
		m.exec(`UPDATE stock SET note = 'logged' WHERE id = 10; DELETE FROM stock WHERE id = 11; UPDATE stock SET id = -12 WHERE id = 12;
			ALTER TABLE notes ADD COLUMN rank_of INT DEFAULT 7;`)

		found := m.verify(testbed.ExitTableFault)
		m.assertVerdicts(found, append([]string{"notes unverified", "stock differs"}, stockDifferences...)...)
		if got := found[1].UnverifiedRows; got != 4 {
			t.Errorf("%d rows are unverified, want the 4 keys that the log has changed", got)
		}
		m.assertVerdicts(m.verify(testbed.ExitDone, "--repair", m.database+".stock"), append([]string{"stock repair-pending"}, stockDifferences...)...)
		m.catchUp()
		m.assertVerdicts(m.verify(testbed.ExitDone), "notes equal", "stock equal")
		m.assertEqual("stock")
		m.assertCopies("stock", 1)
		m.assertNoLitter()
		if flavor.IsPostgres() && m.queryInt("SELECT count(*) FROM pg_replication_slots") != 1 {
			t.Error("verify has left a slot behind")
		}
	})
}

func TestVerifyDoesNotMistakeCascadesForDifferences(t *testing.T) {
	t.Parallel()
	const rows = 3000
	m := newMirror(t, startShop(t, testbed.MariaDB, fmt.Sprintf(`CREATE TABLE parents (id INT PRIMARY KEY);
		CREATE TABLE children (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE);
		CREATE TABLE toys (id INT PRIMARY KEY, child INT, FOREIGN KEY (child) REFERENCES children (id) ON DELETE SET NULL);
		INSERT INTO parents SELECT i FROM %s; INSERT INTO children SELECT id, id FROM parents; INSERT INTO toys SELECT id, id FROM parents;`,
		testbed.Series(rows))), testbed.Settings{"daemon/checkpoint.interval": "500ms"})
	m.catchUp()
	m.exec("DELETE FROM parents WHERE id = 1")
	m.assertVerdicts(m.verify(testbed.ExitDone), "children unverified", "parents unverified", "toys unverified")

	daemon := m.startDaemon()
	load := m.source.StartLoad(1, 10*time.Millisecond, func(random *rand.Rand) []string {
		return []string{fmt.Sprint("DELETE FROM shop.parents WHERE id = ", random.IntN(rows))}
	})
	t.Cleanup(func() { _ = load.Stop() }) // for a test that fails early
	m.awaitSnapshots(daemon, "children", 1)
	for range 3 {
		m.verify(testbed.ExitDone)
	}
	m.must(load.Stop())
	m.must(daemon.Terminate())
	m.assertCopiedOnce()
}

func TestVerifyRepairsMoreRowsThanOneRequestHolds(t *testing.T) {
	t.Parallel()
	const rows = 40000
	m := newMirror(t, startShop(t, testbed.MariaDB, stockTable(testbed.MariaDB, rows)), testbed.Settings{"daemon/memory": "64MiB"})
	m.catchUp()
	m.execUnlogged("stock", "UPDATE stock SET price = -price")
	found := m.verify(testbed.ExitDone, "--repair")[0]
	if found.DifferingRows != rows || len(found.Differences) != 100 {
		t.Errorf("%d rows differ and %d are listed, want %d and 100", found.DifferingRows, len(found.Differences), rows)
	}
	m.catchUp()
	m.assertEqual("stock")
	m.assertCopiedOnce()
	m.assertNoLitter()
}

func TestVerifyKnowsWhatDiffersOnPurpose(t *testing.T) {
	t.Parallel()
	script := notesTable + strings.ReplaceAll(notesTable, "notes", "gone") + strings.ReplaceAll(notesTable, "notes", "wider")
	m := newMirror(t, startShop(t, testbed.MariaDB, script), testbed.Settings{"pipeline/schema.change.behavior": "ignore"})
	m.catchUp()
	m.exec(`TRUNCATE notes; ALTER TABLE notes ADD COLUMN extra INT FIRST; INSERT INTO notes VALUES (5, 7, 'g'), (6, 8, 'h');
		DROP TABLE gone; CREATE TABLE keyless (n INT);`)
	m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up")
	m.execUnlogged("", "UPDATE notes SET body = 'x', extra = 0 WHERE id = 8; ALTER TABLE wider ADD COLUMN hidden INT")
	m.assertVerdicts(m.verify(testbed.ExitTableFault),
		"gone skipped", "keyless parked", "notes differs", "values [{id 8}] [body]", "wider differs", "columns [] [hidden]")
}

// flicker keeps a few keys changing and changing back, so that a read often sees what no snapshot has.
func flicker(flavor testbed.Flavor) testbed.Transaction {
	return func(random *rand.Rand) []string {
		stock, id := flavor.Database()+".stock", 2*(1+random.IntN(5))
		return []string{[]string{
			fmt.Sprintf("UPDATE %s SET price = -price WHERE shelf = 'a' AND id = %d", stock, id),
			fmt.Sprintf("DELETE FROM %s WHERE shelf = 'z' AND id = %d", stock, id),
			fmt.Sprintf("INSERT INTO %s VALUES ('z', %d, 0, '') %s", stock, id, testbed.Pick(flavor, "ON DUPLICATE KEY UPDATE note = ''", "ON CONFLICT DO NOTHING")),
		}[random.IntN(3)]}
	}
}

func TestVerifyRaisesNoFalseAlarmSoak(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MariaDB, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		b := bank{flavor, 2000}
		m := newMirror(t, startShop(t, flavor, stockTable(flavor, 1000)+b.schema()), testbed.Settings{
			"daemon/checkpoint.interval": "300ms", "sink/table.properties.bucket": "2", "sink/table.properties.num-sorted-run.compaction-trigger": "2",
		})
		daemon := m.startDaemon()
		m.awaitStreaming(daemon)
		transfers, flickers := b.open(m), m.source.StartLoad(1, time.Millisecond, flicker(flavor))
		t.Cleanup(func() { _ = flickers.Stop() }) // for a test that fails early
		for run := range testbed.Scale(3, 20) {
			for _, v := range m.verify(testbed.ExitDone) {
				if len(v.Differences) > 0 || v.Result != "equal" && (v.UnverifiedRows == 0 || v.UnverifiedRows > 100) {
					t.Fatalf("run %d: %+v", run, v)
				}
			}
		}
		m.crash(daemon)
		m.verify(testbed.ExitDone)
		m.must(transfers.Stop())
		m.must(flickers.Stop())
		m.catchUp()
		m.assertVerdicts(m.verify(testbed.ExitDone), "accounts equal", "ledger equal", "stock equal")
		m.assertCopiedOnce()
	})
}
