package workload

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

var tableMoves = []move{
	{2, withDDL, ddl((*Generator).truncate)},
	{2, everyScope, ddl((*Generator).toggleIndex)},
	{1, everyScope, ddl((*Generator).rebuild)},
	{2, Anything, (*Generator).changeKey},
	{2, Anything, (*Generator).recreate},
	{1, Anything, (*Generator).renameTable},
	{1, Anything, (*Generator).swapTables},
	{1, Anything, (*Generator).swapWithShadow},
	{1, Anything, (*Generator).leaveAndReturn},
	{1, Anything, (*Generator).toggleForeignKey},
	{2, Anything, (*Generator).changeManyColumns},
}

func (g *Generator) create(name string) *table {
	t := &table{name: name, keyName: g.name("pk"), columns: []column{
		{name: "id", role: identifier, kind: columnType{sql: "INT"}, notNull: true},
		{name: site, role: keyPart, kind: columnType{sql: "INT"}, notNull: true},
	}}
	for range 2 + g.random.IntN(4) {
		c := g.newColumn(t)
		if g.scope == OmittedValues && g.oneIn(2) {
			c.kind = g.typeNamed(testbed.Pick(g.flavor, g.either("JSON", "TEXT"), g.either("jsonb", "text")))
		}
		if g.oneIn(3) {
			c.suffix = g.defaultFor(c.kind)
		}
		t.columns = slices.Insert(t.columns, g.random.IntN(len(t.columns)+1), c)
	}
	if g.oneIn(5) {
		t.columns = append(t.columns, g.generatedColumn(t))
	}
	definition := fmt.Sprintf("CREATE TABLE %s (%s, CONSTRAINT %s PRIMARY KEY (id))", name, definitions(t.columns), t.keyName)
	if g.scope != OmittedValues && g.oneIn(4) {
		g.createPartitioned(t, definition)
	} else {
		g.run("%s", definition)
	}
	if g.flavor.IsPostgres() && t.partitions == nil && g.oneIn(4) {
		g.alter(t, "REPLICA IDENTITY FULL")
	}
	g.fill(t, ids/2)
	return t
}

func (g *Generator) recreate(t *table) {
	if !t.referenced && g.run("DROP TABLE %s", t.name) {
		*t = *g.create(t.name)
	}
}

func (g *Generator) truncate(t *table) {
	if g.flavor.IsPostgres() && g.scope != Anything && t.partitions != nil {
		return // the catalog cannot tell it from a partition's, which is not logged
	}
	if !t.referenced && g.run("TRUNCATE TABLE %s", t.name) {
		g.fill(t, ids/4)
	}
}

func (g *Generator) rebuild(t *table) {
	g.run(testbed.Pick(g.flavor, g.either("OPTIMIZE TABLE %s", "ALTER TABLE %s ENGINE = InnoDB"), "VACUUM FULL %s"), t.name)
}

func (g *Generator) toggleIndex(t *table) {
	if len(t.indexes) > 0 {
		g.run("DROP INDEX %s%s", t.indexes[0], testbed.Pick(g.flavor, " ON "+t.name, ""))
		t.indexes = nil
	} else if name := g.name("i"); g.run("CREATE INDEX %s ON %s (%s)", name, t.name, site) {
		t.indexes = []string{name}
	}
}

// changeKey sometimes leaves the table without a key for a moment.
func (g *Generator) changeKey(t *table) {
	if t.linked() {
		return
	}
	drop := testbed.Pick(g.flavor, "DROP PRIMARY KEY", "DROP CONSTRAINT "+t.keyName)
	add := fmt.Sprintf("ADD CONSTRAINT %s PRIMARY KEY ", t.keyName)
	if g.oneIn(3) {
		g.alter(t, "%s", drop)
		g.alter(t, "%s(%s, %s)", add, t.id(), site)
		return
	}
	g.alter(t, "%s, %s(%s)", drop, add, g.either(t.id(), site+", "+t.id(), t.id()+", "+site))
}

// renameAll takes pairs of an old and a new name, and applies them as one.
func (g *Generator) renameAll(names ...string) {
	if !g.flavor.IsPostgres() {
		statement := fmt.Sprintf("RENAME TABLE %s TO %s", names[0], names[1])
		for pair := range slices.Chunk(names[2:], 2) {
			statement += fmt.Sprintf(", %s TO %s", pair[0], pair[1])
		}
		g.run("%s", statement)
		return
	}
	g.run("BEGIN")
	for pair := range slices.Chunk(names, 2) {
		g.run("ALTER TABLE %s RENAME TO %s", pair[0], pair[1])
	}
	g.run("COMMIT")
}

func (g *Generator) renameTable(t *table) {
	if name := g.name("t"); g.alter(t, "RENAME TO %s", name) {
		t.name = name
	}
}

func (g *Generator) swapTables(t *table) {
	if other := pick(g, g.tables); other != t {
		g.renameAll(t.name, "swapping", other.name, t.name, "swapping", other.name)
		t.name, other.name = other.name, t.name
	}
}

// swapWithShadow replaces a table the way the tools for online schema changes do.
func (g *Generator) swapWithShadow(t *table) {
	if t.referenced {
		return
	}
	name := t.name
	shadow := g.create("_" + name + g.either("_gho", "_new"))
	g.update(t)
	g.renameAll(name, "_"+name+"_old", shadow.name, name)
	*t = *shadow
	t.name = name
	g.update(t)
	g.run("DROP TABLE _%s_old", name)
}

// leaveAndReturn changes a table while it is outside the pattern.
func (g *Generator) leaveAndReturn(t *table) {
	name := t.name
	g.alter(t, "%s", testbed.Pick(g.flavor, "RENAME TO other."+name, "SET SCHEMA other"))
	t.name = "other." + name
	g.delete(t)
	g.update(t)
	g.alter(t, "%s", testbed.Pick(g.flavor, "RENAME TO shop."+name, "SET SCHEMA public"))
	t.name = name
}

func (g *Generator) toggleForeignKey(t *table) {
	if t.foreignKey == "" {
		g.link(t, pick(g, g.tables))
	} else if g.alter(t, "DROP %s %s", testbed.Pick(g.flavor, "FOREIGN KEY", "CONSTRAINT"), t.foreignKey) {
		t.foreignKey = ""
	}
}

// link gives a table a foreign key whose actions change its rows. The parent may be the table itself.
func (g *Generator) link(child, parent *table) {
	if child.withRole(reference) != nil || child.partitions != nil || parent.partitions != nil || parent.hasTextID() {
		return
	}
	ref := column{name: "parent", role: reference, kind: parent.withRole(identifier).kind}
	name := g.name("fk")
	if !g.alter(child, "ADD COLUMN %s, ADD CONSTRAINT %s FOREIGN KEY (parent) REFERENCES %s (%s) ON DELETE %s ON UPDATE %s",
		ref.definition(), name, parent.name, parent.id(), g.either("CASCADE", "SET NULL"), g.either("CASCADE", "CASCADE", "SET NULL")) {
		return
	}
	child.columns, child.foreignKey, parent.referenced = append(child.columns, ref), name, true
	for rank := range 2 * sites {
		someParent := fmt.Sprintf("SELECT id FROM (SELECT %s AS id FROM %s ORDER BY 1 LIMIT 1 OFFSET %d) AS chosen", parent.id(), parent.name, 2*rank)
		g.run("UPDATE %s SET parent = (%s) WHERE %s = %d AND %s %s '20'",
			child.name, someParent, site, rank%sites, child.id(), []string{"<", ">="}[rank/sites])
	}
}

// changeManyColumns changes values through a type or a charset, and names no column.
func (g *Generator) changeManyColumns(t *table) {
	switch {
	case !g.flavor.IsPostgres():
		if !t.hasTextID() {
			g.with("sql_mode", "''", func() { g.alter(t, "CONVERT TO CHARACTER SET %s", g.either("latin1", "utf8mb4")) })
		}
	case g.oneIn(3):
		g.run("ALTER TYPE mood ADD VALUE '%s'", g.name("label"))
	case g.oneIn(2):
		g.run("DO $$BEGIN EXECUTE format('ALTER TYPE mood RENAME VALUE %%L TO %%L', enum_first(NULL::mood), '%s'); END$$", g.name("label"))
	default:
		g.run("ALTER TYPE pair ADD ATTRIBUTE %s int", g.name("part"))
	}
}
