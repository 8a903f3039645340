package verify

import (
	"context"
	"errors"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// checkSinkSchema sets the table aside if another program has changed its mirror's columns.
func (c *comparison) checkSinkSchema(ctx context.Context, of *view) error {
	latest, err := c.options.Catalog.LatestSchema(ctx, of.Name)
	if err != nil || latest == nil || latest.ID <= c.shape.Schema.ID {
		return err
	}
	// A schema of the daemon's is in a record first, which this look would meet.
	if _, err := c.look(ctx); err != nil {
		return err
	}
	if differing := differingColumns(asTable(latest), asTable(c.shape.Schema)); len(differing) > 0 {
		return c.columnsDiffer(differing, "another program has changed its mirror's columns")
	}
	return nil
}

func asTable(schema *paimon.Schema) *source.Table {
	table := &source.Table{Key: schema.KeyColumns()}
	for _, column := range schema.Fields {
		table.Fields = append(table.Fields, column.Field)
	}
	return table
}

// checkDefinition sets the table aside unless the source has the recorded columns. They differ
// only if the log, up to now, does not explain it.
func (c *comparison) checkDefinition(ctx context.Context) error {
	differing, err := c.redefinedColumns(ctx)
	if err != nil || len(differing) == 0 {
		return err
	}
	head, err := c.options.Source.Head(ctx)
	if err != nil {
		return err
	}
	latest, err := c.catchUp(ctx, head)
	if err == nil && !latest.position.Covers(head) {
		err = c.peek(ctx, latest, head, func(*row.Batch) error { return nil })
	}
	if err != nil {
		return err
	}
	// DDL that was undone at once may have left the recorded definition as it was.
	again, err := c.redefinedColumns(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(again, differing) {
		return errMoved
	}
	return c.columnsDiffer(differing, "its columns have changed without a trace in the log")
}

func (c *comparison) columnsDiffer(names []string, cause string) error {
	c.report.Differences = append(c.report.Differences, Difference{Kind: Columns, Key: []KeyPart{}, Columns: names})
	return setAside{Differs, cause + "; copy it again with `cdc-sinkd resync`"}
}

// redefinedColumns compares the source's present definition with the recorded one.
func (c *comparison) redefinedColumns(ctx context.Context) ([]string, error) {
	present, err := c.options.Source.Describe(ctx, c.shape.Table.ID)
	if errors.Is(err, source.ErrNoTable) {
		present = &source.Table{}
	} else if err != nil {
		return nil, err
	}
	return differingColumns(present, c.shape.Table), nil
}

// differingColumns names those that are not in both tables with the same type, part in the key,
// and place among the columns that both have.
func differingColumns(a, b *source.Table) (names []string) {
	for _, tables := range [][2]*source.Table{{a, b}, {b, a}} {
		one, other := tables[0], tables[1]
		order, otherOrder := sharedNames(one, other), sharedNames(other, one)
		for f, field := range one.Fields {
			moved := slices.Index(order, field.Name) != slices.Index(otherOrder, field.Name)
			alike := slices.IndexFunc(other.Fields, func(its row.Field) bool { return its.Name == field.Name && its.Type == field.Type })
			if (alike < 0 || moved || slices.Index(one.Key, f) != slices.Index(other.Key, alike)) && !slices.Contains(names, field.Name) {
				names = append(names, field.Name)
			}
		}
	}
	return names
}

// sharedNames returns, in one table's order, the names that another has too.
func sharedNames(one, other *source.Table) (names []string) {
	for _, field := range one.Fields {
		if slices.ContainsFunc(other.Fields, func(its row.Field) bool { return its.Name == field.Name }) {
			names = append(names, field.Name)
		}
	}
	return names
}
