package mirror

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/cast"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
)

// searchMirror passes to found the mirror's rows, as the key's fields and then the given ones.
// mayHold, unless nil, can rule out rows by the bounds of the first of those.
func (m *Mirror) searchMirror(t *table, fields []int, mayHold func(bounds *row.Batch) bool, found func(*row.Batch) error) error {
	plan := t.feed.plan
	var search lsm.Search
	var places []int
	var types []row.Type
	for _, field := range slices.Concat(plan.Table.Key, fields) {
		column := t.feed.projection.SinkColumn(field)
		if column < 0 {
			return fmt.Errorf("a foreign key has changed rows, and the mirror lacks its column %q", plan.Table.Fields[field].Name)
		}
		if !slices.Contains(search.Columns, column) {
			search.Columns = append(search.Columns, column)
		}
		places, types = append(places, slices.Index(search.Columns, column)), append(types, plan.Table.Fields[field].Type)
	}
	if first := len(plan.Table.Key); mayHold != nil && plan.Schema.Fields[search.Columns[places[first]]].Type == types[first] {
		search.By, search.MayHold = places[first], mayHold
	}
	view, err := m.view(t)
	if err != nil {
		return err
	}
	defer view.Close()
	converted := row.NewBatch(types)
	return view.Search(m.inbox.ctx, search, func(stored *row.Batch) error {
		rows := stored.Select(places)
		converted.Reset()
		for c := range rows.Columns {
			if rows.Columns[c].Type != types[c] {
				cast.Append(&converted.Columns[c], &rows.Columns[c])
				rows.Columns[c] = converted.Columns[c]
			}
		}
		return found(rows)
	})
}

// doubtRows makes the chosen rows of searchMirror doubtful, and reads them once they are many.
func (m *Mirror) doubtRows(t *table, rows *row.Batch, chosen func(i int) bool) error {
	key := make([]int, len(t.feed.plan.Table.Key))
	for part := range key {
		key[part] = part
	}
	for i := range rows.Len() {
		if chosen(i) {
			t.feed.doubtful.Add(rows, key, i)
		}
	}
	if t.feed.doubtful.MemoryBytes() > m.options.BufferBytes/16 {
		return m.readDoubtful(t)
	}
	return nil
}
