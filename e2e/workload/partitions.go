package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const (
	ranges      = 3 // a last partition takes the other ids
	idsPerRange = 10
)

var partitionMoves = []move{
	{3, Anything, onPartition((*Generator).truncatePartition)},
	{3, Anything, onPartition((*Generator).dropPartition)},
	{4, Anything, onPartition((*Generator).exchangePartition)},
	{1, Anything, (*Generator).togglePartitioning},
}

func onPartition(apply func(g *Generator, t *table, i int)) func(*Generator, *table) {
	return func(g *Generator, t *table) {
		if t.partitions != nil {
			apply(g, t, g.random.IntN(ranges))
		}
	}
}

func bounds(i int) string {
	return fmt.Sprintf("FOR VALUES FROM (%d) TO (%d)", i*idsPerRange, (i+1)*idsPerRange)
}

func (g *Generator) partitionNames() []string {
	names := make([]string, ranges)
	for i := range names {
		names[i] = g.name("p")
	}
	return names
}

func mysqlPartitioning(t *table, names []string) string {
	var clause strings.Builder
	for i, name := range names {
		fmt.Fprintf(&clause, "PARTITION %s VALUES LESS THAN (%d), ", name, (i+1)*idsPerRange)
	}
	return fmt.Sprintf("PARTITION BY RANGE (%s) (%sPARTITION rest VALUES LESS THAN MAXVALUE)", t.id(), &clause)
}

func (g *Generator) createPartitioned(t *table, definition string) {
	t.partitions = g.partitionNames()
	g.run("%s %s", definition, testbed.Pick(g.flavor, mysqlPartitioning(t, t.partitions), "PARTITION BY RANGE (id)"))
	if g.flavor.IsPostgres() {
		for i, name := range t.partitions {
			g.run("CREATE TABLE %s PARTITION OF %s %s", name, t.name, bounds(i))
		}
		g.run("CREATE TABLE %s PARTITION OF %s DEFAULT", g.name("p"), t.name)
	}
}

func (g *Generator) togglePartitioning(t *table) {
	switch names := g.partitionNames(); {
	case g.flavor.IsPostgres() || t.linked() || t.hasTextID():
	case t.partitions != nil:
		g.alter(t, "REMOVE PARTITIONING")
		t.partitions = nil
	case g.alter(t, "%s", mysqlPartitioning(t, names)):
		t.partitions = names
	}
}

func (g *Generator) truncatePartition(t *table, i int) {
	if name := t.partitions[i]; name != "" {
		g.run("%s %s", testbed.Pick(g.flavor, "ALTER TABLE "+t.name+" TRUNCATE PARTITION", "TRUNCATE"), name)
	}
}

func (g *Generator) dropPartition(t *table, i int) {
	if name := t.partitions[i]; name != "" && g.run("%s %s", testbed.Pick(g.flavor, "ALTER TABLE "+t.name+" DROP PARTITION", "DROP TABLE"), name) {
		t.partitions[i] = ""
	}
}

// exchangePartition gives a range the rows of a table that was filled outside the pattern.
func (g *Generator) exchangePartition(t *table, i int) {
	if !g.flavor.IsPostgres() && t.partitions[i] == "" {
		return
	}
	name := g.name("p")
	loaded := &table{name: "other." + name, columns: slices.Clone(t.columns)}
	inRange := fmt.Sprintf("%s BETWEEN %d AND %d", t.id(), i*idsPerRange, (i+1)*idsPerRange-1)
	g.run(testbed.Pick(g.flavor, "CREATE TABLE %s LIKE %s", "CREATE TABLE %s (LIKE %s INCLUDING ALL)"), loaded.name, t.name)
	if !g.flavor.IsPostgres() {
		g.alter(loaded, "REMOVE PARTITIONING")
	}
	g.fill(loaded, ids/4)
	g.run("DELETE FROM %s WHERE NOT %s", loaded.name, inRange)
	if !g.flavor.IsPostgres() {
		g.alter(t, "EXCHANGE PARTITION %s WITH TABLE %s", t.partitions[i], loaded.name)
		return
	}
	if t.partitions[i] != "" {
		g.alter(t, "DETACH PARTITION %s", t.partitions[i])
	}
	g.run("DELETE FROM %s WHERE %s", t.name, inRange)
	t.partitions[i] = ""
	if g.alter(t, "ATTACH PARTITION %s %s", loaded.name, bounds(i)) {
		t.partitions[i] = loaded.name
	}
}
