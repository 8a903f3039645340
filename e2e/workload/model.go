package workload

import (
	"fmt"
	"slices"
	"strings"
)

const (
	ids   = 40 // few, so that changes meet
	sites = 3
	site  = "site" // a column that may join the key, and that generated columns read
)

type role int

const (
	payload role = iota
	identifier
	keyPart
	reference
	generated
)

type column struct {
	name    string
	role    role
	kind    columnType
	notNull bool
	suffix  string // its default or its expression
}

func (c column) definition() string {
	definition := c.name + " " + c.kind.sql
	if c.notNull {
		definition += " NOT NULL"
	}
	return definition + c.suffix
}

type table struct {
	name       string
	columns    []column
	keyName    string // of the constraint
	foreignKey string // of the constraint; empty if there is none
	referenced bool   // by a foreign key, now or earlier
	indexes    []string
	partitions []string // by range of ten ids; empty where the range has none, and nil if not partitioned
	altered    bool     // since the mirror last caught up
}

func (t *table) clone() table {
	c := *t
	c.columns, c.indexes, c.partitions = slices.Clone(t.columns), slices.Clone(t.indexes), slices.Clone(t.partitions)
	return c
}

// withRole returns nil if there is no such column.
func (t *table) withRole(r role) *column {
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.role == r }); i >= 0 {
		return &t.columns[i]
	}
	return nil
}

func (t *table) id() string { return t.withRole(identifier).name }

func (t *table) hasTextID() bool { return t.withRole(identifier).kind.sql == textID }

// linked tables are those that a foreign key may forbid to drop, truncate or rekey.
func (t *table) linked() bool { return t.referenced || t.foreignKey != "" }

func (t *table) payloads() (places []int) {
	for i, c := range t.columns {
		if c.role == payload {
			places = append(places, i)
		}
	}
	return places
}

func (g *Generator) somePayload(t *table) *column { return &t.columns[pick(g, t.payloads())] }

// freeName often returns a name that the table has had before.
func (g *Generator) freeName(t *table) string {
	name := g.either("a", "b", "c", "d", "e", "f", "g", "h")
	if slices.ContainsFunc(t.columns, func(c column) bool { return c.name == name }) {
		return g.name("c")
	}
	return name
}

func (g *Generator) newColumn(t *table) column {
	return column{name: g.freeName(t), kind: pick(g, g.types)}
}

func (g *Generator) defaultFor(kind columnType) string {
	if kind.large {
		return fmt.Sprintf(" DEFAULT (%s)", kind.values[0])
	}
	return " DEFAULT " + pick(g, kind.values)
}

func (g *Generator) generatedColumn(t *table) column {
	storage := "STORED"
	if !g.flavor.IsPostgres() {
		storage = g.either("STORED", "VIRTUAL")
	}
	return column{
		name: g.freeName(t), role: generated, kind: columnType{sql: "INT"},
		suffix: fmt.Sprintf(" GENERATED ALWAYS AS (%s * 7) %s", site, storage),
	}
}

func definitions(columns []column) string {
	var all []string
	for _, c := range columns {
		all = append(all, c.definition())
	}
	return strings.Join(all, ", ")
}
