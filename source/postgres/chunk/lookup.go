package chunk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// groupKeys bounds the keys of one statement, and so its parameters and its planning.
const groupKeys = 128

func (v visit) lookUp(ctx context.Context, keys *row.Batch, into *collector) error {
	texts, err := v.distinctKeys(keys)
	if err != nil {
		return err
	}
	orderings, err := v.indexOrderings(ctx)
	if err != nil {
		return err
	}
	if len(orderings) == 0 {
		orderings = make([]ordering, len(v.table.Key))
	}
	key, err := v.keyColumns(ctx, orderings)
	if err != nil {
		return err
	}
	for group := range slices.Chunk(texts, groupKeys) {
		var query statement
		matches := make([]string, len(group))
		for i, values := range group {
			matches[i] = strings.Join(equalTo(key, query.bind(key, values)), " AND ")
		}
		query.sql = v.selectAll() + " WHERE " + strings.Join(matches, " OR ")
		if err := v.run(ctx, query, into.add); err != nil {
			return err
		}
	}
	return nil
}

// distinctKeys gives the server's text for each key of a batch.
func (v visit) distinctKeys(keys *row.Batch) ([][]string, error) {
	if len(v.table.Key) == 0 {
		return nil, fmt.Errorf("rows of %s cannot be looked up, since it has no key; give it a primary key", v.table.ID)
	}
	texts := make([][]string, keys.Len())
	for i := range texts {
		for _, c := range v.table.Key {
			if keys.Columns[c].States[i] != row.Present {
				return nil, fmt.Errorf("a row of %s to look up has no value for the key column %s; resync the table", v.table.ID, v.table.Fields[c].Name)
			}
			texts[i] = append(texts[i], v.native.Columns[c].Text(&keys.Columns[c], i))
		}
	}
	slices.SortFunc(texts, slices.Compare)
	return slices.CompactFunc(texts, slices.Equal), nil
}
