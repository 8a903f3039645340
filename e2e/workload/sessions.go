package workload

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

var sessionMoves = []move{
	{8, everyScope, (*Generator).transaction},
	{2, everyScope, (*Generator).preparedTransaction},
	{2, everyScope, under(testbed.MySQL, "binlog_transaction_compression", "ON")},
	{6, withGaps, under("", "binlog_row_image", "MINIMAL")},
	{2, withGaps, under("", "binlog_row_image", "NOBLOB")},
	{3, withGaps, under(testbed.MySQL, "binlog_row_value_options", "PARTIAL_JSON")},
	{1, Anything, under("", "binlog_format", "STATEMENT")},
}

// under writes with a setting of one flavor, or with none named, of both MySQL and MariaDB.
func under(only testbed.Flavor, variable, value string) func(*Generator, *table) {
	return func(g *Generator, t *table) {
		if g.flavor.IsPostgres() || only != "" && only != g.flavor {
			return
		}
		g.with(variable, value, func() {
			g.update(t)
			g.draw(rowMoves)
			g.transaction(t)
		})
	}
}

func (g *Generator) transaction(*table) {
	g.run("BEGIN")
	undo := g.remember()
	intact := g.work()
	if intact && g.oneIn(3) {
		g.run("SAVEPOINT step")
		undoStep := g.remember()
		g.work()
		g.run("ROLLBACK TO step")
		undoStep()
		intact = g.work()
	}
	if intact && !g.oneIn(5) {
		g.run("COMMIT")
		return
	}
	g.run("ROLLBACK")
	undo()
}

func (g *Generator) preparedTransaction(t *table) {
	name, verdict := g.name("x"), g.either("COMMIT", "COMMIT", "ROLLBACK")
	if g.flavor.IsPostgres() {
		g.run("BEGIN")
		g.insert(t)
		g.run("PREPARE TRANSACTION '%s'", name)
		g.run("%s PREPARED '%s'", verdict, name)
		return
	}
	g.run("XA START '%s'", name)
	g.work()
	g.run("XA END '%s'", name)
	g.run("XA PREPARE '%s'", name)
	g.run("XA %s '%s'", verdict, name)
}

// work makes a few changes inside a transaction, and reports whether the server accepted them all.
func (g *Generator) work() (intact bool) {
	moves := rowMoves
	if g.flavor.IsPostgres() && g.oneIn(2) {
		moves = slices.Concat(rowMoves, columnMoves, []move{{4, withDDL, ddl((*Generator).truncate)}})
	}
	refusals := g.refusals
	for n := 1 + g.random.IntN(4); n > 0 && g.refusals == refusals; n-- {
		g.draw(moves)
	}
	return g.refusals == refusals
}

// remember returns a function that puts the tables' definitions back as they are now.
func (g *Generator) remember() (undo func()) {
	var saved []table
	for _, t := range g.tables {
		saved = append(saved, t.clone())
	}
	return func() {
		for i, t := range g.tables {
			*t = saved[i]
		}
	}
}
