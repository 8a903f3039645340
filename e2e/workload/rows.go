package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

var rowMoves = []move{
	{14, everyScope, (*Generator).insert},
	{14, everyScope, (*Generator).update},
	{6, everyScope, (*Generator).delete},
	{6, everyScope, (*Generator).moveRow},
	{3, everyScope, (*Generator).upsert},
}

// someID is quoted, which suits both numbers and text.
func (g *Generator) someID() string { return fmt.Sprintf("'%d'", g.random.IntN(ids)) }

func (g *Generator) someRows(t *table) string {
	if g.oneIn(8) {
		return fmt.Sprintf("%s = %d", site, g.random.IntN(sites))
	}
	return fmt.Sprintf("%s IN (%s, %s, %s, %s)", t.id(), g.someID(), g.someID(), g.someID(), g.someID())
}

func (g *Generator) value(c column) string {
	switch {
	case c.role == identifier:
		return g.someID()
	case c.role == keyPart:
		return fmt.Sprint(g.random.IntN(sites))
	case !c.notNull && g.oneIn(6):
		return "NULL"
	case c.role == reference:
		return g.someID()
	}
	return pick(g, c.kind.values)
}

// newRows returns "(columns) VALUES ...". It leaves some columns to their defaults.
func (g *Generator) newRows(t *table, count int) string {
	columns := slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool {
		// Postgres cannot skip the rows whose parent is missing.
		return c.role == generated || c.role == reference && g.flavor.IsPostgres() || !c.notNull && g.oneIn(5)
	})
	join := func(text func(column) string) string {
		var parts []string
		for _, c := range columns {
			parts = append(parts, text(c))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	rows := make([]string, count)
	for i := range rows {
		rows[i] = join(g.value)
	}
	return join(func(c column) string { return c.name }) + " VALUES " + strings.Join(rows, ", ")
}

func (g *Generator) fill(t *table, count int) {
	g.run(testbed.Pick(g.flavor, "INSERT IGNORE INTO %s %s", "INSERT INTO %s %s ON CONFLICT DO NOTHING"), t.name, g.newRows(t, count))
}

func (g *Generator) insert(t *table) { g.fill(t, 1+g.random.IntN(4)) }

func (g *Generator) upsert(t *table) {
	c := g.somePayload(t)
	switch {
	case g.flavor.IsPostgres():
		g.run("INSERT INTO %s %s ON CONFLICT ON CONSTRAINT %s DO UPDATE SET %s = %s", t.name, g.newRows(t, 1), t.keyName, c.name, g.value(*c))
	case g.oneIn(2):
		g.run("REPLACE INTO %s %s", t.name, g.newRows(t, 1))
	default:
		g.run("INSERT INTO %s %s ON DUPLICATE KEY UPDATE %s = %s", t.name, g.newRows(t, 1), c.name, g.value(*c))
	}
}

func (g *Generator) update(t *table) {
	c := g.somePayload(t)
	if ref := t.withRole(reference); ref != nil && g.oneIn(3) {
		c = ref
	}
	value := g.value(*c)
	if c.kind.sql == "JSON" && g.oneIn(2) {
		value = fmt.Sprintf(g.either("JSON_SET(%s, '$.n', 3)", "JSON_REMOVE(%s, '$.s')", "JSON_REPLACE(%s, '$.s', 'z')"), c.name)
	}
	g.run("UPDATE %s SET %s = %s WHERE %s", t.name, c.name, value, g.someRows(t))
}

func (g *Generator) delete(t *table) { g.run("DELETE FROM %s WHERE %s", t.name, g.someRows(t)) }

func (g *Generator) moveRow(t *table) {
	c := t.withRole(pick(g, []role{identifier, identifier, keyPart}))
	g.run("UPDATE %s SET %s = %s WHERE %s = %s", t.name, c.name, g.value(*c), t.id(), g.someID())
}
