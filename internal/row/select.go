package row

// Select returns a batch of just the given columns, which shares this one's memory.
func (b *Batch) Select(columns []int) *Batch {
	selected := &Batch{Ops: b.Ops, Columns: make([]Vector, len(columns))}
	for i, c := range columns {
		selected.Columns[i] = b.Columns[c]
	}
	return selected
}

// Types lists the columns' types.
func (b *Batch) Types() []Type {
	types := make([]Type, len(b.Columns))
	for i := range types {
		types[i] = b.Columns[i].Type
	}
	return types
}
