package binlog

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// completeChange says what the columns mean that a minimal or noblob image omits, in the rows from start on.
func (a *applier) completeChange(w *watch, batch *row.Batch, start int) error {
	columns := w.definition.Columns()
	for i := start; i < batch.Len(); i++ {
		op := batch.Ops[i]
		// MariaDB may log a REPLACE as an update of just the columns that it names, though it resets
		// the others. Such an image has the key, which a plain minimal update's lacks.
		mayReplace := a.watches.dialect.mariaDB && op == row.UpdateAfter &&
			slices.ContainsFunc(w.table.Key, func(c int) bool { return batch.Columns[c].States[i] != row.Missing })
		for c := range batch.Columns {
			column := &batch.Columns[c]
			// MariaDB omits virtual columns even when they change.
			unchanged := op == row.UpdateAfter && (!columns[c].Generated || !a.watches.dialect.mariaDB)
			switch key := slices.Contains(w.table.Key, c); {
			case column.States[i] != row.Missing:
			case key && unchanged:
				column.Truncate(i)
				column.AppendFrom(column, i-1)
			case key && op == row.Insert && i == start:
				return a.findByPartOfKey(w, batch, i)
			case key:
				return missingKeyError(w.table, c)
			case (!unchanged || mayReplace) && !op.Retracts():
				column.States[i] = row.Unknown
			}
		}
	}
	return nil
}

// findByPartOfKey replaces an insert, some of whose key has taken a default, by a search for the rest.
func (a *applier) findByPartOfKey(w *watch, batch *row.Batch, i int) error {
	var known uint64
	for n, c := range w.table.Key {
		if batch.Columns[c].States[i] == row.Present {
			known |= 1 << n
		}
	}
	if known == 0 {
		return missingKeyError(w.table, w.table.Key[0])
	}
	values := a.collector.valuesFor(cascadeKey{owner: w, fields: known}, func() source.Cascade { return newCascade(w, pick(w.table.Key, known)) })
	values.Ops = append(values.Ops, row.Insert)
	for n, c := range pick(w.table.Key, known) {
		values.Columns[n].AppendFrom(&batch.Columns[c], i)
	}
	batch.Truncate(i)
	return nil
}

func missingKeyError(table *source.Table, column int) error {
	return fmt.Errorf("a row image lacks the key column %q; set binlog_row_image to FULL", table.Fields[column].Name)
}
