// Package workload makes up random DML and DDL for a source server, from a seed.
//
// A Generator knows the tables' definitions but not their rows, so the server may refuse a statement,
// for a duplicate key say. The definitions change only with statements that the server accepts.
// Each step leaves the session as it found it and every table with a key.
package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A Scope is a set of changes that a seed draws from.
type Scope uint8

// The scopes. In all but Anything the log is enough, so no table needs a second copy.
const (
	Anything      Scope = 1 << iota
	LoggedDDL           // DDL that gives old rows no new values
	OmittedValues       // writes that the log shows only in part

	everyScope = Anything | LoggedDDL | OmittedValues
	withDDL    = Anything | LoggedDDL
	withGaps   = Anything | OmittedValues
)

// ScopeOf gives half of the seeds to Anything, and a quarter to each of the others.
func ScopeOf(seed int) Scope { return []Scope{Anything, LoggedDDL, Anything, OmittedValues}[seed%4] }

// A move is one kind of change to a table. It does nothing to a table that it does not suit.
type move struct {
	weight int
	scopes Scope
	apply  func(*Generator, *table)
}

// A Generator writes to one session whose default database is shop. A second database, or on
// Postgres a schema, is named other and is not mirrored.
type Generator struct {
	flavor  testbed.Flavor
	scope   Scope
	random  *rand.Rand
	execute func(sql string) (accepted bool)
	types   []columnType

	tables     []*table
	serial     int
	statements int
	refusals   int
}

// New returns a generator that has created and filled a few tables.
func New(flavor testbed.Flavor, seed int, execute func(sql string) (accepted bool)) *Generator {
	g := &Generator{
		flavor: flavor, scope: ScopeOf(seed), random: rand.New(rand.NewPCG(uint64(seed), 0)), execute: execute,
		types: testbed.Pick(flavor, mysqlTypes, postgresTypes),
	}
	if flavor.IsPostgres() {
		g.run("CREATE TYPE mood AS ENUM ('low', 'mid', 'top')")
		g.run("CREATE TYPE pair AS (a int, b text)")
	}
	for range 3 {
		g.tables = append(g.tables, g.create(g.name("t")))
	}
	if g.scope == OmittedValues || g.oneIn(3) {
		g.link(g.tables[1], g.tables[0])
		g.link(g.tables[2], g.tables[g.random.IntN(3)])
	}
	return g
}

// Step makes one change, of one or several statements.
func (g *Generator) Step() {
	g.draw(slices.Concat(rowMoves, sessionMoves, columnMoves, tableMoves, partitionMoves))
}

// Synced tells the generator that the mirror has caught up.
func (g *Generator) Synced() {
	for _, t := range g.tables {
		t.altered = false
	}
}

func (g *Generator) draw(moves []move) {
	var lots []move
	for _, m := range moves {
		if m.scopes&g.scope != 0 {
			lots = append(lots, slices.Repeat([]move{m}, m.weight)...)
		}
	}
	for before := g.statements; g.statements == before; {
		pick(g, lots).apply(g, pick(g, g.tables))
	}
}

// ddl marks a move that changes a definition. Postgres logs none, and its catalog shows only the sum of
// the changes since the last look, from which two harmless ones may not be told from a harmful one.
func ddl(apply func(*Generator, *table)) func(*Generator, *table) {
	return func(g *Generator, t *table) {
		if g.scope != Anything && g.flavor.IsPostgres() && t.altered {
			return
		}
		before := g.statements
		apply(g, t)
		t.altered = t.altered || g.statements > before
	}
}

func (g *Generator) run(format string, args ...any) (accepted bool) {
	g.statements++
	if accepted = g.execute(fmt.Sprintf(format, args...)); !accepted {
		g.refusals++
	}
	return accepted
}

func (g *Generator) alter(t *table, format string, args ...any) (accepted bool) {
	return g.run("ALTER TABLE %s %s", t.name, fmt.Sprintf(format, args...))
}

// with runs statements under a setting of a MySQL session.
func (g *Generator) with(variable, value string, statements func()) {
	g.run("SET SESSION %s = %s", variable, value)
	statements()
	g.run("SET SESSION %s = DEFAULT", variable)
}

// name returns a name that nothing has had.
func (g *Generator) name(prefix string) string {
	g.serial++
	return fmt.Sprint(prefix, g.serial)
}

func (g *Generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func pick[T any](g *Generator, choices []T) T { return choices[g.random.IntN(len(choices))] }

func (g *Generator) either(choices ...string) string { return pick(g, choices) }
