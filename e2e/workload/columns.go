package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

var columnMoves = []move{
	{4, withDDL, ddl((*Generator).addNullable)},
	{3, withDDL, ddl((*Generator).dropColumn)},
	{3, withDDL, ddl((*Generator).renameColumn)},
	{3, withDDL, ddl((*Generator).reorder)},
	{8, withDDL, ddl((*Generator).widen)},
	{1, withDDL, ddl((*Generator).setDefault)},
	{2, withDDL, ddl((*Generator).dropAndAdd)},
	{1, withDDL, ddl((*Generator).swapNames)},
	{3, Anything, ddl((*Generator).addWithValues)},
	{4, Anything, ddl((*Generator).retype)},
	{1, Anything, ddl((*Generator).changeID)},
}

// place returns where a column goes among the others, and MySQL's words for that.
func (g *Generator) place(others []column) (int, string) {
	if g.flavor.IsPostgres() {
		return len(others), ""
	}
	i := g.random.IntN(len(others) + 1)
	if i == 0 {
		return 0, " FIRST"
	}
	return i, " AFTER " + others[i-1].name
}

func (g *Generator) add(t *table, c column) {
	i, where := len(t.columns), ""
	if g.oneIn(2) {
		i, where = g.place(t.columns)
	}
	if g.alter(t, "ADD COLUMN %s%s", c.definition(), where) {
		t.columns = slices.Insert(t.columns, i, c)
	}
}

func (g *Generator) addNullable(t *table) { g.add(t, g.newColumn(t)) }

// addWithValues adds a column that the old rows have a value in.
func (g *Generator) addWithValues(t *table) {
	c := g.newColumn(t)
	switch {
	case g.oneIn(5):
		c = g.generatedColumn(t)
	case g.flavor.IsPostgres() && g.oneIn(4):
		c.kind, c.suffix = g.typeNamed("uuid"), " DEFAULT gen_random_uuid()"
	case !g.flavor.IsPostgres() && g.oneIn(3) && !c.kind.large && !strings.HasPrefix(c.kind.sql, "DATE") && !strings.HasSuffix(c.kind.sql, "NULL"):
		c.notNull = true
	default:
		c.suffix = g.defaultFor(c.kind)
	}
	g.add(t, c)
}

func (g *Generator) dropColumn(t *table) {
	if places := t.payloads(); len(places) > 1 {
		if i := pick(g, places); g.alter(t, "DROP COLUMN %s", t.columns[i].name) {
			t.columns = slices.Delete(t.columns, i, i+1)
		}
	}
}

// dropAndAdd empties a column. If that is the last, the table's definition reads as before,
// which is all that Postgres logs.
func (g *Generator) dropAndAdd(t *table) {
	if g.flavor.IsPostgres() && g.scope != Anything {
		return
	}
	i := pick(g, t.payloads())
	c := column{name: t.columns[i].name, kind: t.columns[i].kind}
	if g.alter(t, "DROP COLUMN %s, ADD COLUMN %s", c.name, c.definition()) {
		t.columns = append(slices.Delete(t.columns, i, i+1), c)
	}
}

func (g *Generator) renameColumn(t *table) { g.rename(t, g.somePayload(t), g.freeName(t)) }

func (g *Generator) rename(t *table, c *column, name string) (accepted bool) {
	renamed := *c
	renamed.name = name
	change := fmt.Sprintf("RENAME COLUMN %s TO %s", c.name, name)
	if !g.flavor.IsPostgres() && g.oneIn(2) {
		change = fmt.Sprintf("CHANGE %s %s", c.name, renamed.definition())
	}
	if accepted = g.alter(t, "%s", change); accepted {
		*c = renamed
	}
	return accepted
}

func (g *Generator) swapNames(t *table) {
	a, b := g.somePayload(t), g.somePayload(t)
	nameA, nameB := a.name, b.name
	switch {
	case a == b:
	case !g.flavor.IsPostgres():
		if g.alter(t, "RENAME COLUMN %[1]s TO %[2]s, RENAME COLUMN %[2]s TO %[1]s", nameA, nameB) {
			a.name, b.name = nameB, nameA
		}
	case g.scope == Anything:
		_ = g.rename(t, a, g.name("c")) && g.rename(t, b, nameA) && g.rename(t, a, nameB)
	}
}

func (g *Generator) reorder(t *table) {
	if g.flavor.IsPostgres() {
		return
	}
	from := pick(g, t.payloads())
	c, others := t.columns[from], slices.Delete(slices.Clone(t.columns), from, from+1)
	if to, where := g.place(others); g.alter(t, "MODIFY %s%s", c.definition(), where) {
		t.columns = slices.Insert(others, to, c)
	}
}

func (g *Generator) setDefault(t *table) {
	c := g.somePayload(t)
	if suffix := g.defaultFor(c.kind); !c.kind.large && g.alter(t, "ALTER COLUMN %s SET%s", c.name, suffix) {
		c.suffix = suffix
	}
}

func (g *Generator) widen(t *table) {
	if c := g.somePayload(t); len(c.kind.wider) > 0 {
		g.changeType(t, c, g.typeNamed(pick(g, c.kind.wider)), "")
	}
}

// retype changes a column's values along with its type, which on Postgres may even stay the same.
func (g *Generator) retype(t *table) {
	c, kind := g.somePayload(t), pick(g, g.types)
	akin := len(c.kind.akin) > 0 && !g.oneIn(4)
	if akin {
		kind = g.typeNamed(pick(g, c.kind.akin))
	}
	if !g.flavor.IsPostgres() {
		g.with("sql_mode", "''", func() { g.changeType(t, c, kind, "") })
		return
	}
	if g.oneIn(4) {
		kind, akin = g.typeNamed(pick(g, append([]string{c.kind.sql}, c.kind.wider...))), false
	}
	using := fmt.Sprintf("CASE WHEN %s > 0 THEN %s END", site, kind.values[0])
	if akin {
		using = c.name
	}
	g.changeType(t, c, kind, fmt.Sprintf(" USING (%s)::%s", using, kind.sql))
}

func (g *Generator) changeType(t *table, c *column, kind columnType, using string) {
	changed := column{name: c.name, role: c.role, kind: kind, notNull: c.notNull && (c.role != payload || using == "" && g.scope != Anything)}
	change := testbed.Pick(g.flavor, "MODIFY "+changed.definition(), fmt.Sprintf("ALTER %s TYPE %s%s", c.name, kind.sql, using))
	if g.flavor.IsPostgres() && c.suffix != "" {
		change = fmt.Sprintf("ALTER %s DROP DEFAULT, %s", c.name, change)
	}
	if g.alter(t, "%s", change) {
		*c = changed
	}
}

// changeID renames or retypes the column that every key has.
func (g *Generator) changeID(t *table) {
	switch id := t.withRole(identifier); {
	case t.linked() || t.partitions != nil:
	case g.oneIn(2):
		g.rename(t, id, g.name("id"))
	default:
		kind := g.either("INT", "BIGINT", textID)
		g.changeType(t, id, columnType{sql: kind}, fmt.Sprintf(" USING %s::%s", id.name, kind))
	}
}
