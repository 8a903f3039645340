package postgres

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

var (
	// spelling finds in a parse tree what depends on how the statement was written.
	spelling     = regexp.MustCompile(` :(location|list_start|list_end|varnosyn|varattnosyn) -?\d+`)
	columnNumber = regexp.MustCompile(`:varattno \d+`)
)

// expressionFault refuses a partition with a generation expression of its own, which the server
// allows from version 16. For a column that the log leaves out, we compute the root's.
func (c *catalog) expressionFault(t *table) error {
	for _, column := range t.columns {
		if c.publication.carries(column) {
			continue
		}
		want := t.comparableExpression(column)
		for _, r := range t.partitions {
			if _, own := r.column(column.name); own != nil && !r.partitioned && r.comparableExpression(own) != want {
				return source.Fault{
					Cause: fmt.Sprintf("%s has another expression for the generated column %s, which the log leaves out", t.call(r), column.name),
					Fix:   c.publication.generatedFix(column, "give it the table's expression, or leave the table out with tables.exclude"),
				}
			}
		}
	}
	return nil
}

// comparableExpression names a parse tree's columns, since partitions may number them differently.
func (r *relation) comparableExpression(generated *column) string {
	return columnNumber.ReplaceAllStringFunc(spelling.ReplaceAllString(generated.expression, ""), func(reference string) string {
		for _, c := range r.columns {
			if reference == ":varattno "+strconv.Itoa(int(c.number)) {
				return strconv.Quote(c.name)
			}
		}
		return reference
	})
}
