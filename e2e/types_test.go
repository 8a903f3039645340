package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const oddDaemonZone = "TZ=America/St_Johns"

// oddServer has settings that must not change a value.
func oddServer(flavor testbed.Flavor) []string {
	return testbed.Pick(flavor, []string{"--default-time-zone=+05:45"}, []string{
		"--timezone=Asia/Kathmandu", "--datestyle=German", "--intervalstyle=iso_8601", "--bytea_output=escape", "--extra_float_digits=-3",
	})
}

// edgeSession writes in UTC. On MySQL it is strict, so that no value is cut without a word, but lets impossible dates in.
func edgeSession(flavor testbed.Flavor) string {
	return testbed.Pick(flavor, "SET SESSION sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES', time_zone = '+00:00';\n", "SET timezone = UTC;\n")
}

func TestEveryTypeIsTheSameCopiedAndStreamedSoak(t *testing.T) {
	onEach(t, narrowed(allServers, testbed.MySQL, testbed.MariaDB, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		scatteredRows := testbed.Scale(5000, testbed.Pick(flavor, 100_000, 10_000))
		types := typesOf(flavor)
		m := newMirror(t, startShop(t, flavor, edgeSession(flavor)+testbed.Pick(flavor, "", postgresUserTypes)+
			createWideTable(flavor, "copied", types)+createWideTable(flavor, "streamed", types)+
			insertEdges("copied", types)+insertScattered(flavor, "copied", types, scatteredRows), oddServer(flavor)...), nil)
		m.Env = []string{oddDaemonZone}
		m.catchUp()
		m.exec(edgeSession(flavor) + "INSERT INTO streamed SELECT * FROM copied")
		m.catchUp()

		want := m.source.Expected(t, m.database, "copied")
		if len(want.Rows) <= scatteredRows {
			t.Fatalf("the source has %d rows, want %d and the edges", len(want.Rows), scatteredRows)
		}
		for _, table := range []string{"copied", "streamed"} {
			m.assertReadAs(table, want)
		}
		m.assertCopiedOnce()
	})
}

func TestEveryKeyTypeIsFoundInItsBucket(t *testing.T) {
	onEach(t, sources, func(t *testing.T, flavor testbed.Flavor) {
		var tables []string
		setUp, changes := edgeSession(flavor)+testbed.Pick(flavor, "", postgresUserTypes), edgeSession(flavor)
		for _, c := range typesOf(flavor) {
			if c.noKey || len(c.edges) == 0 {
				continue
			}
			tables = append(tables, c.name())
			// A streamed key that differs from the copied one by a bit leaves two rows.
			setUp += fmt.Sprintf("CREATE TABLE %[1]s (k %[2]s NOT NULL PRIMARY KEY, via TEXT); INSERT INTO %[1]s (k) VALUES (%[3]s);\n",
				c.name(), c.declaration, strings.Join(c.edges, "), ("))
			changes += fmt.Sprintf(testbed.Pick(flavor, "UPDATE %[1]s SET via = 'log' ORDER BY k LIMIT %[2]d;\n",
				"UPDATE %[1]s SET via = 'log' WHERE k IN (SELECT k FROM %[1]s ORDER BY k LIMIT %[2]d);\n"), c.name(), len(c.edges)-1)
		}
		m := newMirror(t, startShop(t, flavor, setUp, oddServer(flavor)...), testbed.Settings{"sink/table.properties.bucket": "7"})
		m.Env = []string{oddDaemonZone}
		m.catchUp()
		m.exec(changes)
		m.catchUp()

		for _, table := range tables {
			t.Run(table, func(t *testing.T) {
				m := m.in(t)
				want := m.source.Expected(t, m.database, table)
				m.assertReadAs(table, want)
				m.assertFoundByKey(table, want, len(want.Rows))
			})
		}
		m.assertCopiedOnce()
	})
}

func typesOf(flavor testbed.Flavor) []columnType {
	return slices.DeleteFunc(slices.Clone(testbed.Pick(flavor, columnTypes, postgresTypes)), func(c columnType) bool { return c.only != "" && c.only != flavor })
}

var punctuation = regexp.MustCompile(`\W+`)

// name is the declaration as an identifier, so that a failure names the type.
func (c columnType) name() string {
	words := strings.ReplaceAll(strings.ToLower(c.declaration), "[]", " array")
	return "of_" + strings.Trim(punctuation.ReplaceAllString(words, "_"), "_")
}

func createWideTable(flavor testbed.Flavor, table string, types []columnType) string {
	const comment = "'edges are below 1'"
	columns := []string{"id INT PRIMARY KEY" + testbed.Pick(flavor, " COMMENT "+comment, "")}
	for _, c := range types {
		columns = append(columns, c.name()+" "+c.declaration+" NULL")
	}
	return fmt.Sprintf("CREATE TABLE %s (%s);\n", table, strings.Join(columns, ", ")) +
		testbed.Pick(flavor, "", "COMMENT ON COLUMN "+table+".id IS "+comment+";\n")
}

// insertEdges puts each type's n-th edge in row -n, down to a row of only NULLs.
func insertEdges(table string, types []columnType) string {
	var script strings.Builder
	for n, more := 0, true; more; n++ {
		more = false
		values := []string{fmt.Sprint(-n)}
		for _, c := range types {
			value := "NULL"
			if all := slices.Concat(c.edges, c.oddEdges); n < len(all) {
				value, more = all[n], true
			}
			values = append(values, value)
		}
		fmt.Fprintf(&script, "INSERT INTO %s VALUES (%s);\n", table, strings.Join(values, ", "))
	}
	return script.String()
}

// insertScattered leaves a quarter of each column NULL, in other rows for each column.
func insertScattered(flavor testbed.Flavor, table string, types []columnType, rows int) string {
	values := []string{"i"}
	for n, c := range types {
		values = append(values, testbed.Pick(flavor, fmt.Sprintf("IF(h DIV %d %% 4 = 0, NULL, %s)", 101+2*n, c.filler),
			fmt.Sprintf("CASE WHEN h / %d %% 4 > 0 THEN (%s)::%s END", 101+2*n, c.filler, c.declaration)))
	}
	return fmt.Sprintf("INSERT INTO %s SELECT %s FROM (SELECT i, %s AS h FROM %s LIMIT %d) AS hashed;\n",
		table, strings.Join(values, ", "), testbed.Pick(flavor, "CAST(CRC32(i) AS SIGNED)", "hashint4(i) + 2147483648"), testbed.Series(rows), rows)
}
