package e2e_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// transformOf is a pipeline file's list with one rule, whose other keys are in YAML's flow style.
func transformOf(flavor testbed.Flavor, table, keys string) string {
	return fmt.Sprintf("[{source-table: '%s.%s', %s}]", flavor.Database(), table, keys)
}

func TestRowsEnterAndLeaveAFilter(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MariaDB, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		m := newMirror(t, startShop(t, flavor, `CREATE TABLE t (id INT PRIMARY KEY, n INT, d INT, body TEXT); CREATE TABLE other (id INT PRIMARY KEY);`+
			testbed.Pick(flavor, "", "ALTER TABLE t ALTER body SET STORAGE EXTERNAL;")+
			`INSERT INTO t VALUES (1, 1, 1, REPEAT('a', 9000)), (2, -2, 1, REPEAT('b', 9000)), (3, 3, 1, 'c'), (4, NULL, 1, 'd')`,
			testbed.Pick(flavor, []string{"--binlog-row-image=MINIMAL"}, nil)...),
			testbed.Settings{"transform": transformOf(flavor, "t", "projection: '*, 12 / d AS share', filter: n > 0")})
		query := "SELECT t.*, 12 " + testbed.Pick(flavor, "DIV", "/") + " d AS share FROM t WHERE n > 0"
		check := func(script string) {
			t.Helper()
			m.exec(script)
			m.catchUp()
			m.assertSelects("t", query, "id")
		}
		check("SELECT 1")
		check("UPDATE t SET n = -n; INSERT INTO t VALUES (5, -5, 1, 'e'), (6, 6, 2, 'f'); DELETE FROM t WHERE id = 4")
		check("UPDATE t SET id = 7, d = 3 WHERE id = 2; UPDATE t SET id = 8, n = 1 WHERE id = 1")
		m.assertCopiedOnce()

		m.exec("ALTER TABLE t ADD COLUMN extra INT; UPDATE t SET extra = id")
		m.catchUp()
		m.assertSelects("t", query, "id")

		m.exec("UPDATE t SET d = 0 WHERE id = 6")
		m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up")
		m.assertParked("t", `the row with id = 6: .*share`)
		check("UPDATE t SET d = 4 WHERE id = 6")

		m.must(m.Configure(testbed.Settings{"transform": transformOf(flavor, "t", "projection: 'id, n', filter: n < 0")}))
		query = "SELECT id, n FROM t WHERE n < 0"
		check("SELECT 1")
		m.assertCopies("other", 1)
		m.expectExit(testbed.ExitDone, "verify", m.File)

		m.exec("ALTER TABLE t DROP COLUMN n; INSERT INTO t (id) VALUES (9)")
		m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up")
		m.assertParked("t", `transform does not fit`)
	})
}

func TestSoftDeletesOutlastANewCopy(t *testing.T) {
	onEach(t, narrowed(sources, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		m := newMirror(t, startShop(t, flavor, "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)"), testbed.Settings{
			"source/metadata.list": "op_ts",
			"transform": transformOf(flavor, "t", "projection: '*, __data_event_type__ AS op, op_ts > "+
				strconv.FormatInt(time.Now().Add(-time.Minute).UnixMilli(), 10)+" AS dated', filter: v < 100, converter-after-transform: SOFT_DELETE"),
		})
		check := func(rows string) {
			t.Helper()
			m.catchUp()
			m.assertReadAs("t", m.selected("SELECT 0 AS id, 0 AS v, '' AS op, true AS dated WHERE false"+rows, "id").Typed("dated", "BOOLEAN"))
		}
		m.catchUp()
		m.exec("DELETE FROM t WHERE id = 1; UPDATE t SET v = 100 WHERE id = 2; INSERT INTO t VALUES (5, 5); UPDATE t SET v = 6 WHERE id = 5; DELETE FROM t WHERE id = 5")
		const gone = " UNION SELECT 1, 1, '-D', true UNION SELECT 2, 2, '-U', true UNION SELECT 5, 6, '-D', true"
		check(gone + " UNION SELECT 3, 3, '+I', false UNION SELECT 4, 4, '+I', false")

		m.exec("INSERT INTO t VALUES (7, 7); TRUNCATE TABLE t; INSERT INTO t VALUES (4, 40)")
		m.catchUp()
		m.expectExit(testbed.ExitDone, "resync", m.File, m.database+".t")
		const rest = " UNION SELECT 3, 3, '-D', false UNION SELECT 4, 40, '+I', false UNION SELECT 7, 7, '-D', false"
		check(gone + rest)

		m.must(m.Configure(testbed.Settings{"sink/table.properties.bucket": "3"}))
		check(gone + rest)
	})
}

func TestLeftOutColumnsReachNoFile(t *testing.T) {
	onEach(t, narrowed(mysqlAndPostgres, testbed.MySQL), func(t *testing.T, flavor testbed.Flavor) {
		m := newMirror(t, startShop(t, flavor, `CREATE TABLE t (card VARCHAR(40) PRIMARY KEY, holder INT, pin TEXT);
			INSERT INTO t VALUES ('SECRET-1', 1, 'SECRET-a'), ('SECRET-2', 2, 'SECRET-b'), ('SECRET-3', 3, 'SECRET-c')`), testbed.Settings{
			"transform": transformOf(flavor, "t", "projection: 'holder, 6 / holder AS share', primary-keys: holder"),
		})
		logs := m.catchUp().Stderr
		m.exec("UPDATE t SET card = 'SECRET-4', holder = 6 WHERE holder = 1; DELETE FROM t WHERE holder = 2")
		logs = append(logs, m.catchUp().Stderr...)
		m.assertSelects("t", "SELECT holder, 6 "+testbed.Pick(flavor, "DIV", "/")+" holder AS share FROM t", "holder")
		for script, reason := range map[string]string{
			"INSERT INTO t VALUES ('SECRET-5', 3, '')": `two of its rows collide .* \(holder = 3\)`,
			"INSERT INTO t VALUES ('SECRET-5', 0, '')": `the row with card = \(left out\)`,
		} {
			m.exec("DELETE FROM t WHERE card = 'SECRET-5';" + script)
			logs = append(logs, m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up").Stderr...)
			m.assertParked("t", reason)
		}
		m.assertNoSecret(logs)
	})
}

// A row that was read from the source would be ahead of the ALTER, which then costs a copy.
func TestAnOmittedValueThatNoColumnNeedsIsNotFetched(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.Postgres, `CREATE TABLE t (id INT PRIMARY KEY, holder INT NOT NULL, v INT, body TEXT);
		INSERT INTO t SELECT n, n, n, (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 200) i) FROM generate_series(1, 3) n`), testbed.Settings{
		"transform": transformOf(testbed.Postgres, "t", "projection: 'holder, v', primary-keys: holder"),
	})
	m.catchUp()
	for _, statement := range []string{"UPDATE t SET v = 10 WHERE id = 1", "UPDATE t SET id = 20, holder = 21 WHERE id = 2",
		"ALTER TABLE t ADD COLUMN extra INT", "UPDATE t SET v = 30 WHERE id = 3"} {
		m.exec(statement)
	}
	m.catchUp()
	m.assertSelects("t", "SELECT holder, v FROM t", "holder")
	m.assertCopiedOnce()
}
