package redefine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

var errUnknownParent = errors.New("it added a cascading foreign key to a table whose columns at that time are not known")

// applyToLineage keeps the foreign keys true that can change the table's rows, whichever
// of their tables is altered.
func (d *draft) applyToLineage() error {
	lineage := &d.native.Cascades
	lineage.Keys, lineage.Ancestors = slices.Clone(lineage.Keys), slices.Clone(lineage.Ancestors)
	names := fieldNames(d.was.Fields)
	ancestor := d.ancestor(*lineage, d.Table)
	if !d.Same(d.Table, d.was.ID) {
		if names = lineage.Ancestors[ancestor].Columns; len(names) == 0 {
			return nil // it is hidden from the account, and every change to it counts
		}
	}
	places, err := arrange(names, d.Columns)
	if err != nil {
		return err
	}
	if ancestor >= 0 {
		lineage.Ancestors[ancestor].Columns = placeNames(places)
	}
	follow := func(table source.TableID, columns []string) (now []string, kept bool) {
		if !d.Same(table, d.Table) {
			return columns, true
		}
		for _, name := range columns {
			former := codec.PlaceOf(names, name)
			at := slices.IndexFunc(places, func(p place) bool { return p.origin == former })
			if former < 0 || at < 0 {
				return nil, false
			}
			now = append(now, places[at].name)
		}
		return now, true
	}
	var keys []codec.ForeignKey
	for _, key := range lineage.Keys {
		var hasColumns, hasReferenced bool
		key.Columns, hasColumns = follow(key.Child, key.Columns)
		key.Referenced, hasReferenced = follow(key.Parent, key.Referenced)
		dropped := d.Same(key.Child, d.Table) && slices.ContainsFunc(d.DroppedForeignKeys, func(name string) bool { return strings.EqualFold(name, key.Name) })
		if hasColumns && hasReferenced && !dropped {
			keys = append(keys, key)
		}
	}
	lineage.Keys = keys
	for _, key := range d.AddedForeignKeys {
		if err := d.addForeignKey(key, placeNames(places)); err != nil {
			return err
		}
	}
	d.pruneLineage()
	return nil
}

func (d *draft) ancestor(lineage codec.Cascades, id source.TableID) int {
	return slices.IndexFunc(lineage.Ancestors, func(a codec.Ancestor) bool { return d.Same(a.ID, id) })
}

// addForeignKey takes a key of the altered table, whose columns are now childColumns.
func (d *draft) addForeignKey(key codec.ForeignKey, childColumns []string) error {
	lineage := &d.native.Cascades
	if key.Child = d.was.ID; !d.Same(d.Table, d.was.ID) {
		key.Child = lineage.Ancestors[d.ancestor(*lineage, d.Table)].ID
	}
	key.Parent.Namespace = cmp.Or(key.Parent.Namespace, key.Child.Namespace)
	if err := d.addAncestor(key.Parent); err != nil {
		return err
	}
	parent := lineage.Ancestors[d.ancestor(*lineage, key.Parent)]
	key.Parent, key.Columns, key.Referenced = parent.ID, spelt(key.Columns, childColumns), spelt(key.Referenced, parent.Columns)
	lineage.Keys = append(lineage.Keys, key)
	return nil
}

// addAncestor adds a table with its own keys and ancestors, unless it is there.
func (d *draft) addAncestor(id source.TableID) error {
	lineage := &d.native.Cascades
	if d.ancestor(*lineage, id) >= 0 {
		return nil
	}
	if d.Same(id, d.was.ID) {
		lineage.Ancestors = append(lineage.Ancestors, codec.Ancestor{ID: d.was.ID, Columns: fieldNames(d.table.Fields), Versioned: d.native.RowEnd != nil})
		return nil
	}
	theirs, known := d.Lineage(id)
	if !known {
		return errUnknownParent
	}
	lineage.Ancestors = append(lineage.Ancestors, theirs.Ancestors[d.ancestor(theirs, id)])
	for _, key := range theirs.Keys {
		if !d.Same(key.Child, id) {
			continue
		}
		if d.Same(key.Parent, d.Table) && len(d.Columns) > 0 {
			return errUnknownParent // the key has the names from before this statement
		}
		lineage.Keys = append(lineage.Keys, key)
		if err := d.addAncestor(key.Parent); err != nil {
			return err
		}
	}
	return nil
}

// spelt gives names in the case that their table has them in.
func spelt(names, columns []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if at := codec.PlaceOf(columns, name); at >= 0 {
			names[i] = columns[at]
		}
	}
	return names
}

// pruneLineage keeps what the table's keys still lead to.
func (d *draft) pruneLineage() {
	from := d.native.Cascades
	keysOf := func(child source.TableID) []codec.ForeignKey {
		return slices.DeleteFunc(slices.Clone(from.Keys), func(key codec.ForeignKey) bool { return !d.Same(key.Child, child) })
	}
	kept := codec.Cascades{Keys: keysOf(d.was.ID)}
	for i := 0; i < len(kept.Keys); i++ {
		parent := kept.Keys[i].Parent
		if d.ancestor(kept, parent) >= 0 {
			continue
		}
		kept.Ancestors = append(kept.Ancestors, from.Ancestors[d.ancestor(from, parent)])
		if !d.Same(parent, d.was.ID) {
			kept.Keys = append(kept.Keys, keysOf(parent)...)
		}
	}
	if len(kept.Keys) == 0 {
		kept = codec.Cascades{}
	}
	d.native.Cascades = kept
}
