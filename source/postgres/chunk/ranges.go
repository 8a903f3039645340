package chunk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// stepOver has the server count rows along the index. It returns no bound unless a row follows.
func (v visit) stepOver(ctx context.Context, lower bound, rows int64) (_ bound, err error) {
	orderings := lower.orderings
	if len(orderings) == 0 {
		if orderings, err = v.indexOrderings(ctx); err != nil || len(orderings) == 0 {
			return bound{}, err
		}
	}
	key, err := v.keyColumns(ctx, orderings)
	if err != nil {
		return bound{}, err
	}
	columns := make([]string, len(key))
	for i, column := range v.table.Key {
		columns[i] = v.column(column)
	}
	var query statement
	parts := stretches(key, query.bind(key, lower.values), nil, 0)
	query.sql = fmt.Sprintf("SELECT * FROM (%s) k OFFSET %d LIMIT 2", union("SELECT "+strings.Join(columns, ", ")+v.from(), key, parts), rows-1)
	upper, found := bound{orderings: orderings}, 0
	err = v.run(ctx, query, func(values [][]byte) error {
		if found++; found == 1 {
			for _, value := range values {
				upper.values = append(upper.values, string(value))
			}
		}
		return nil
	})
	if err != nil || found < 2 {
		return bound{}, err
	}
	return upper, nil
}

// selectRange builds the query for the rows of a range, in key order if there is an index.
func (v visit) selectRange(ctx context.Context, keys source.Range) (query statement, err error) {
	lower, err := parseBound(v.table, keys.After)
	if err != nil {
		return query, err
	}
	upper, err := parseBound(v.table, keys.Through)
	if err != nil {
		return query, err
	}
	orderings := lower.orderings
	switch {
	case keys == source.Range{}:
		if orderings, err = v.indexOrderings(ctx); err != nil || len(orderings) == 0 {
			return statement{sql: v.selectAll()}, err
		}
	case keys.After == "":
		orderings = upper.orderings
	case keys.Through != "" && !slices.Equal(orderings, upper.orderings):
		return query, foreignBoundError(v.table.ID)
	}
	key, err := v.keyColumns(ctx, orderings)
	if err != nil {
		return query, err
	}
	low, high := query.bind(key, lower.values), query.bind(key, upper.values)
	shared, err := v.sharedColumns(ctx, query, key, low, high)
	query.sql = union(v.selectAll(), key, stretches(key, low, high, shared))
	return query, err
}

// sharedColumns counts the first columns, short of the last, in which two bounds are equal.
// Only the server knows, since unlike texts may be equal values.
func (v visit) sharedColumns(ctx context.Context, parameters statement, key []keyColumn, low, high []string) (int, error) {
	if len(low) < 2 || len(high) < 2 {
		return 0, nil
	}
	tests := make([]string, len(key)-1)
	for i := range tests {
		tests[i] = low[i] + " " + key[i].equal + " " + high[i]
	}
	result := v.conn.PgConn().ExecParams(ctx, "SELECT "+strings.Join(tests, ", "), parameters.values, parameters.types, nil, nil).Read()
	if result.Err != nil {
		return 0, result.Err
	}
	shared := 0
	for shared < len(tests) && string(result.Rows[0][shared]) == "t" {
		shared++
	}
	return shared, nil
}

// stretches splits the keys above low, up to and including high, into conditions that are each
// one stretch of the index, in its order. Either bound may be empty.
//
// A row comparison would not do: it takes one operator and direction for all columns, and its
// scan ends only with the first column, which is quadratic where that has few values.
func stretches(key []keyColumn, low, high []string, shared int) [][]string {
	last := len(key) - 1
	above := func(i int) string { return key[i].is(key[i].after, low[i]) }
	below := func(i int) string {
		if i == last {
			return key[i].is(key[i].upTo, high[i])
		}
		return key[i].is(key[i].before, high[i])
	}
	var parts [][]string
	var middle []string
	if len(low) > 0 {
		for i := last; i > shared; i-- {
			parts = append(parts, append(equalTo(key, low[:i]), above(i)))
		}
		middle = append(equalTo(key, low[:shared]), above(shared))
	}
	if len(high) == 0 {
		return append(parts, middle)
	}
	parts = append(parts, append(middle, below(shared)))
	for i := shared + 1; i <= last; i++ {
		parts = append(parts, append(equalTo(key, high[:i]), below(i)))
	}
	return parts
}

func union(selection string, key []keyColumn, parts [][]string) string {
	branches := make([]string, len(parts))
	for i, conditions := range parts {
		where := ""
		if len(conditions) > 0 {
			where = " WHERE " + strings.Join(conditions, " AND ")
		}
		branches[i] = "(" + selection + where + orderBy(key) + ")"
	}
	return strings.Join(branches, " UNION ALL ")
}
