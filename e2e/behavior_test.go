package e2e_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// schemaEvents has a table for each kind of change. Each starts as (id, a, b) with the rows
// (1, 10, 1.25) and (2, 20, 2.25), and is written to after its change.
func schemaEvents(flavor testbed.Flavor) map[string]string {
	return map[string]string{
		"added":   "ALTER TABLE added ADD COLUMN c INT" + testbed.Pick(flavor, " AFTER id", "") + "; UPDATE added SET c = 7 WHERE id = 2",
		"pruned":  "ALTER TABLE pruned DROP COLUMN b; UPDATE pruned SET a = 21 WHERE id = 2",
		"renamed": "ALTER TABLE renamed RENAME COLUMN a TO z; UPDATE renamed SET z = 21 WHERE id = 2",
		"widened": "ALTER TABLE widened " + testbed.Pick(flavor, "MODIFY b", "ALTER b TYPE") + " DECIMAL(12, 2);" +
			"UPDATE widened SET b = 99.25 WHERE id = 2; INSERT INTO widened VALUES (3, 30, 123456.25)",
		"emptied": "TRUNCATE TABLE emptied; INSERT INTO emptied VALUES (3, 30, 3.25)",
	}
}

// An outcome is a mirror after its table's change.
type outcome struct {
	columns    string // after id
	rows       string // with a space between cells, a comma between rows, and - for NULL
	difference string // a pattern that the sentences in the status must match
}

const (
	columnsAtFirst = "a INT; b DECIMAL(4, 2)"
	rowsAtFirst    = "1 10 1.25, 2 20 2.25"
)

var (
	untouched = outcome{columns: columnsAtFirst, rows: rowsAtFirst}

	ignored = map[string]outcome{
		"added":   {columnsAtFirst, rowsAtFirst, `\bc\b`},
		"pruned":  {columnsAtFirst, "1 10 1.25, 2 21 -", `\bb\b`},
		"renamed": {columnsAtFirst, "1 10 1.25, 2 - 2.25", `\bz\b`},
		"widened": {columnsAtFirst, "1 10 1.25, 2 20 99.25, 3 30 -", `\bb\b`},
		"emptied": {columnsAtFirst, rowsAtFirst + ", 3 30 3.25", `(?i)truncate`},
	}
	lenient = map[string]outcome{
		"added":   {columnsAtFirst + "; c INT", "1 10 1.25 -, 2 20 2.25 7", ""},
		"pruned":  ignored["pruned"],
		"renamed": {columnsAtFirst + "; z INT", "1 10 1.25 -, 2 - 2.25 21", `\ba\b`},
		"emptied": ignored["emptied"],
	}
)

// A policy is a pipeline's keys, and the tables that they keep different from the source.
type policy struct {
	name, behavior string
	listKey, list  string
	kept           map[string]outcome
}

var policies = []policy{
	{name: "lenient", behavior: "lenient", kept: lenient},
	{name: "ignore", behavior: "ignore", kept: ignored},
	{"lenient_excluding_nothing", "lenient", "exclude", "[]", only(lenient, "added", "pruned", "renamed")},
	{"evolve_excluding", "evolve", "exclude", "[drop, truncate.table]", only(ignored, "pruned", "emptied")},
	{"evolve_including", "evolve", "include", "[add.column, rename]", only(ignored, "pruned", "widened", "emptied")},
}

func only(outcomes map[string]outcome, tables ...string) map[string]outcome {
	outcomes = maps.Clone(outcomes)
	maps.DeleteFunc(outcomes, func(table string, _ outcome) bool { return !slices.Contains(tables, table) })
	return outcomes
}

func TestSchemaChangeBehaviors(t *testing.T) {
	onEach(t, mysqlAndPostgres, func(t *testing.T, flavor testbed.Flavor) {
		events := schemaEvents(flavor)
		tables := slices.Sorted(maps.Keys(events))
		source := startShop(t, flavor, tablesAtFirst(append(tables, "removed", "bystander")...))
		stopping := policy{name: "exception", behavior: "exception"}.start(t, source)
		mirrors := map[string]*mirror{}
		for _, p := range policies {
			mirrors[p.name] = p.start(t, source)
		}

		stopping.exec(strings.Join(slices.Collect(maps.Values(events)), ";\n") +
			"; DROP TABLE removed; DELETE FROM bystander WHERE id = 1;" + tablesAtFirst("created"))

		for _, p := range policies {
			t.Run(p.name, func(t *testing.T) { p.check(mirrors[p.name].in(t), tables) })
		}
		t.Run("exception", func(t *testing.T) { checkParkedUntilResync(stopping.in(t), tables) })
	})
}

func tablesAtFirst(names ...string) (script string) {
	for _, name := range names {
		script += fmt.Sprintf("CREATE TABLE %[1]s (id INT PRIMARY KEY, a INT, b DECIMAL(4, 2));"+
			"INSERT INTO %[1]s VALUES (1, 10, 1.25), (2, 20, 2.25);\n", name)
	}
	return script
}

// start makes the first copy.
func (p policy) start(t *testing.T, source *testbed.Server) *mirror {
	t.Helper()
	settings := testbed.Settings{"pipeline/schema.change.behavior": p.behavior}
	if p.list != "" {
		settings["sink/"+p.listKey+".schema.changes"] = p.list
	}
	if source.Flavor.IsPostgres() {
		settings["source/slot.name"] = p.name
	}
	m := newMirror(t, source, settings)
	m.catchUp()
	return m
}

func (p policy) check(m *mirror, tables []string) {
	m.catchUp()
	m.catchUp() // what is kept must outlast a restart
	status := m.status()
	for _, table := range append(tables, "created", "bystander") {
		got := status.Table(m.database + "." + table)
		want, kept := p.kept[table]
		if kept {
			m.assertReadAs(table, want.table())
		} else {
			m.assertEqual(table)
		}
		said := strings.Join(got.Differences, "\n")
		if got.State != "streaming" || got.Copies != 1 || !kept && said != "" || !regexp.MustCompile(want.difference).MatchString(said) {
			m.t.Errorf("want %s streaming after one copy, with the differences %#q, but it is %+v", table, want.difference, got)
		}
	}
	m.assertDropped("removed")
}

// assertDropped is for a table that was never written to.
func (m *mirror) assertDropped(table string) {
	m.t.Helper()
	m.assertReadAs(table, untouched.table())
	if got := m.tableStatus(table); got.State != "dropped" {
		m.t.Errorf("want the table dropped, but it is %+v", got)
	}
}

func checkParkedUntilResync(m *mirror, tables []string) {
	for range 2 { // a restart tries other parked tables again, but not these
		m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up")
	}
	resync := []string{"resync", m.File}
	for _, table := range append(tables, "removed") {
		m.assertParked(table, "resync")
		m.assertReadAs(table, untouched.table())
		resync = append(resync, m.database+"."+table)
	}
	m.assertEqual("created", "bystander")

	m.expectExit(testbed.ExitDone, resync...)
	m.catchUp()
	m.assertEqual(tables...)
	for _, table := range tables {
		m.assertCopies(table, 2)
	}
	m.assertCopies("bystander", 1)
	m.assertDropped("removed")
}

func (o outcome) table() testbed.Table {
	want := testbed.Table{Schema: testbed.Schema{Key: []string{"id"}}}
	for column := range strings.SplitSeq("id INT NOT NULL; "+o.columns, "; ") {
		name, paimonType, _ := strings.Cut(column, " ")
		want.Columns = append(want.Columns, testbed.Column{Name: name, Type: paimonType})
	}
	for row := range strings.SplitSeq(strings.ReplaceAll(o.rows, "-", testbed.Null), ", ") {
		want.Rows = append(want.Rows, testbed.NewRow(strings.Fields(row)...))
	}
	return want
}
