package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const (
	oddServerZone = "--default-time-zone=+05:45"
	oddDaemonZone = "TZ=America/St_Johns"
	// edgeSession is strict, so that no value is cut without a word, but lets impossible dates in.
	edgeSession = "SET SESSION sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES', time_zone = '+00:00';\n"
)

func TestEveryTypeIsTheSameCopiedAndStreamed(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		const scatteredRows = 100_000
		types := typesOf(flavor)
		m := newMirror(t, startShop(t, flavor, edgeSession+createWideTable("copied", types)+createWideTable("streamed", types)+
			insertEdges("copied", types)+insertScattered("copied", types, scatteredRows), oddServerZone), nil)
		m.Env = []string{oddDaemonZone}
		m.catchUp()
		m.exec(edgeSession + "INSERT INTO streamed SELECT * FROM copied")
		m.catchUp()

		want := m.source.Expected(t, database, "copied")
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
	onEachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		var tables []string
		setUp, changes := edgeSession, edgeSession
		for _, c := range typesOf(flavor) {
			if c.noKey || len(c.edges) == 0 {
				continue
			}
			tables = append(tables, c.name())
			// A streamed key that differs from the copied one by a bit leaves two rows.
			setUp += fmt.Sprintf("CREATE TABLE %[1]s (k %[2]s NOT NULL PRIMARY KEY, via TEXT); INSERT INTO %[1]s (k) VALUES (%[3]s);\n",
				c.name(), c.declaration, strings.Join(c.edges, "), ("))
			changes += fmt.Sprintf("UPDATE %[1]s SET via = 'log' ORDER BY k LIMIT %[2]d;\n", c.name(), len(c.edges)-1)
		}
		m := newMirror(t, startShop(t, flavor, setUp, oddServerZone), testbed.Settings{"sink/table.properties.bucket": "7"})
		m.Env = []string{oddDaemonZone}
		m.catchUp()
		m.exec(changes)
		m.catchUp()

		for _, table := range tables {
			t.Run(table, func(t *testing.T) {
				m := &mirror{m.Pipeline, t, m.source}
				want := m.source.Expected(t, database, table)
				m.assertReadAs(table, want)
				m.assertFoundByKey(table, want, len(want.Rows))
			})
		}
		m.assertCopiedOnce()
	})
}

func typesOf(flavor testbed.Flavor) []columnType {
	return slices.DeleteFunc(slices.Clone(columnTypes), func(c columnType) bool { return c.only != "" && c.only != flavor })
}

var punctuation = regexp.MustCompile(`\W+`)

// name is the declaration as an identifier, so that a failure names the type.
func (c columnType) name() string {
	return "of_" + strings.Trim(punctuation.ReplaceAllString(strings.ToLower(c.declaration), "_"), "_")
}

func createWideTable(table string, types []columnType) string {
	columns := []string{"id INT PRIMARY KEY COMMENT 'edges are below 1'"}
	for _, c := range types {
		columns = append(columns, c.name()+" "+c.declaration+" NULL")
	}
	return fmt.Sprintf("CREATE TABLE %s (%s);\n", table, strings.Join(columns, ", "))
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
func insertScattered(table string, types []columnType, rows int) string {
	values := []string{"i"}
	for n, c := range types {
		values = append(values, fmt.Sprintf("IF(h DIV %d %% 4 = 0, NULL, %s)", 101+2*n, c.filler))
	}
	return fmt.Sprintf("INSERT INTO %s SELECT %s FROM (SELECT i, CAST(CRC32(i) AS SIGNED) AS h FROM %s LIMIT %d) AS hashed;\n",
		table, strings.Join(values, ", "), testbed.Series(rows), rows)
}
