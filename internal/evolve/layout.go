package evolve

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// unfed is the source of a column that takes no field's values.
const unfed = -1

// Layout is a source table's definition and the schema that mirrors it. It is never changed.
// The JSON form is part of the checkpoint record's format.
type Layout struct {
	Table  *source.Table  `json:"definition"`
	Schema *paimon.Schema `json:"schema"`
	// Transform is nil if the table's own fields feed the columns.
	Transform *Transform `json:"transform,omitempty"`
	// Sources has, for each column, the field of fed that feeds it or -1. It is nil if each has its own.
	Sources []int `json:"sources,omitempty"`
	// Lagging has the ids of the columns in which rows that have not changed lately may differ.
	Lagging []int `json:"lagging,omitempty"`
	// KeepsRows says that the sink has rows from before a TRUNCATE.
	KeepsRows bool `json:"keepsRows,omitempty"`

	// rule may be set without a Transform, for the excluded columns that the table does not have yet.
	rule *Rule
}

// fed is the table whose fields feed the columns.
func (l Layout) fed() *source.Table { return l.Transform.result(l.Table) }

// Fields lists what the sink is to have: the table's fields, or the transform's outputs.
func (l Layout) Fields() []row.Field { return l.fed().Fields }

// source is the field that feeds a column, or unfed.
func (l Layout) source(column int) int {
	if l.Sources == nil {
		return column
	}
	return l.Sources[column]
}

// column is the one that a field feeds, or -1.
func (l Layout) column(field int) int {
	if l.Sources == nil {
		return field
	}
	return slices.Index(l.Sources, field)
}

// ColumnNamed is the column that one of Fields feeds, or -1.
func (l Layout) ColumnNamed(name string) int {
	field := slices.IndexFunc(l.Fields(), func(f row.Field) bool { return f.Name == name })
	if field < 0 {
		return -1
	}
	return l.column(field)
}

// SinkColumn is the column that a field of the source's table is passed on to, or -1.
func (l Layout) SinkColumn(field int) int {
	if l.Transform != nil {
		if field = l.Transform.passing(field, l.Table.Fields[field].Name); field < 0 {
			return -1
		}
	}
	return l.column(field)
}

// Holds reports whether the sink has a field's value, as it is, in every row.
func (l Layout) Holds(field int) bool {
	c := l.SinkColumn(field)
	return c >= 0 && l.Schema.Fields[c].Type == l.Table.Fields[field].Type && !slices.Contains(l.Lagging, l.Schema.Fields[c].ID)
}

// HoldsAll reports whether it does so for every field that a row is made of.
func (l Layout) HoldsAll() bool {
	for field := range l.Table.Fields {
		if !l.Holds(field) && (l.Transform == nil || l.Transform.reads(field)) {
			return false
		}
	}
	return true
}

// Unread lists the fields that no row is made of.
func (l Layout) Unread() (fields []int) {
	for field := range l.Table.Fields {
		if l.Transform != nil && !l.Transform.reads(field) && !slices.Contains(l.Table.Key, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// Differences has a sentence for each way in which the sink departs from the source.
func (l Layout) Differences() (differences []string) {
	add := func(format string, arguments ...any) {
		differences = append(differences, fmt.Sprintf(format, arguments...))
	}
	var fed []int
	for c, column := range l.Schema.Fields {
		if l.source(c) == unfed {
			add("the column %q is kept though the source has none; rows written since have NULL there", column.Name)
			continue
		}
		fed = append(fed, l.source(c))
		field := l.Fields()[l.source(c)]
		if paimon.EscapeColumnName(field.Name) != column.Name {
			add("the key column %q keeps its name; the source calls it %q", column.Name, field.Name)
		}
		if field.Type != column.Type {
			add("the column %q stays %s though the source has %s; a value that does not fit is NULL", column.Name, column.Type, field.Type)
		}
		if slices.Contains(l.Lagging, column.ID) {
			add("the column %q has the source's values only in rows written since its change", column.Name)
		}
	}
	for f, field := range l.Fields() {
		if l.column(f) < 0 {
			add("the source's column %q is left out", field.Name)
		}
	}
	if !slices.IsSorted(fed) {
		add("the columns are in another order than the source's")
	}
	if l.KeepsRows {
		add("rows from before a TRUNCATE are kept")
	}
	return differences
}
