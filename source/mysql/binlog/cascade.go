package binlog

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// findCascades tells which rows of the watched tables a parent's deletes or updates may have
// changed. The storage engine makes such changes, and they never reach the log.
func (a *applier) findCascades(parent *tableMap, r record) {
	for _, c := range parent.children {
		if (r.action == deletes && c.OnDelete || r.action != deletes && c.OnUpdate) && a.wants(c.watch) && !a.cascadeRows(c, parent, r) {
			a.cascadeBlindly(c)
		}
	}
}

// cascadeBlindly is for a parent's change of which no values are known.
func (a *applier) cascadeBlindly(c child) {
	switch {
	case !a.wants(c.watch):
	case c.Moves:
		a.notify(source.Gap, c.table.ID, "a change to "+c.Ancestor.String()+" may have cascaded into the key, and its new values cannot be read from the log")
	default:
		a.cascadeWithoutValues(c)
	}
}

func (a *applier) cascadeWithoutValues(c child) {
	a.collector.valuesFor(cascadeKey{owner: c.watch, reach: c.Reach}, func() source.Cascade {
		if c.Through.Name == "" || !c.definition.Comparable(c.Fields) || c.definition.Numbered(c.Fields) {
			return source.Cascade{Table: c.table.ID}
		}
		cascade := newCascade(c.watch, c.Fields)
		cascade.Values, cascade.Parent, cascade.Referenced = nil, c.Through, c.Referenced
		return cascade
	})
}

// cascadeRows reports false if the parent's rows do not tell enough.
func (a *applier) cascadeRows(c child, parent *tableMap, r record) bool {
	if len(c.Places) == 0 && len(c.Triggers) == 0 {
		return false
	}
	all, told := uint64(1)<<len(c.Places)-1, len(c.Places) > 0 && c.definition.Comparable(c.Fields)
	for in := splitRecord(parent, r); len(in.rest) > 0; {
		rest, err := a.before.Split(parent.types, parent.metadata, in.first, in.rest)
		if err == nil && r.action.hasTwoImages() {
			if r.action == updatesPartly {
				_, rest = cutValueOptions(parent, rest) // a diff has a length, like any value
			}
			rest, err = a.after.Split(parent.types, parent.metadata, in.second, rest)
		}
		if err != nil || len(rest) == len(in.rest) {
			return false
		}
		a.collector.sizeBytes += len(in.rest) - len(rest) + 2*len(c.Fields)*cellBytes
		in.rest = rest
		if len(c.Triggers) > 0 && !slices.ContainsFunc(c.Triggers, func(place int) bool { return a.after.MayDiffer(&a.before, place) }) {
			continue
		}
		if c.Moves && !a.addNewKeys(c) {
			return false
		}
		if !told || !a.addValues(c, row.Delete, all, &a.before) {
			a.cascadeWithoutValues(c)
		}
	}
	return true
}

// addNewKeys names the rows by what the update has made of their keys. Their other fields may change again before they are read.
func (a *applier) addNewKeys(c child) bool {
	var known uint64
	for i, place := range c.Places {
		if slices.Contains(c.table.Key, c.Fields[i]) && a.after.Has(place) {
			known |= 1 << i
		}
	}
	if known == 0 {
		return len(c.Places) > 0 // a minimal image omits what stays
	}
	return a.addValues(c, row.Insert, known, &a.after)
}

// addValues takes the chosen ones of the reach's places from a parent's row, and reports whether it could.
func (a *applier) addValues(c child, op row.Op, chosen uint64, parent *codec.Image) bool {
	values := a.collector.valuesFor(cascadeKey{c.watch, c.Reach, chosen}, func() source.Cascade { return newCascade(c.watch, pick(c.Fields, chosen)) })
	column := 0
	for i, place := range c.Places {
		if chosen&(1<<i) == 0 {
			continue
		}
		if !c.definition.AppendReferenced(&values.Columns[column], c.Fields[i], parent, place) {
			values.Truncate(values.Len())
			return false
		}
		column++
	}
	values.Ops = append(values.Ops, op)
	return true
}

func newCascade(w *watch, fields []int) source.Cascade {
	return source.Cascade{Table: w.table.ID, Columns: fields, Collated: w.definition.Collated(fields), Values: w.definition.Select(fields).NewBatch()}
}

// pick returns the items whose bits are set. No index has as many as 64 columns.
func pick(items []int, bits uint64) (picked []int) {
	for i, item := range items {
		if bits&(1<<i) != 0 {
			picked = append(picked, item)
		}
	}
	return picked
}
