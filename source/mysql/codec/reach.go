package codec

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Reach is one way in which the logged deletes, or the logged updates, of an ancestor alter a table's rows.
type Reach struct {
	Ancestor source.TableID
	// OnDelete and OnUpdate say which changes count.
	OnDelete, OnUpdate bool
	// Triggers has the places in the ancestor's row image of which an update must change one.
	// If it is empty, any update counts.
	Triggers []int
	// The altered rows have in their Fields what the ancestor's old row has at Places. If Places
	// is empty the row does not tell.
	Fields, Places []int
	// Moves says that the altered rows may get new keys.
	Moves bool
	// Through, if named, is a parent that loses rows unlogged, and Referenced its columns that Fields refer to.
	Through    source.TableID
	Referenced []string
}

// lineage is what matters of an ancestor's columns, on the way up from a table.
type lineage struct {
	// triggers are those whose change is passed down.
	triggers []string
	// columns are those that the table's fields repeat.
	columns []string
	fields  []int
	// copied says that the fields take the new values, rather than NULL.
	copied bool
}

// above carries a lineage from a key's child to its parent.
func (l lineage) above(key ForeignKey, action Action) (next lineage, reached bool) {
	next.copied = l.copied && action == FollowsParent
	for i, column := range key.Columns {
		passed := PlaceOf(l.triggers, column) >= 0
		if reached = reached || passed; passed || action == ClearsColumns {
			next.triggers = append(next.triggers, key.Referenced[i])
		}
		if at := PlaceOf(l.columns, column); at >= 0 {
			next.columns, next.fields = append(next.columns, key.Referenced[i]), append(next.fields, l.fields[at])
		}
	}
	return next, reached && action != LeavesRow
}

type reachSearch struct {
	*Definition
	seen  map[string]bool
	found []Reach
}

// Reaches lists every way in which a logged change alters the table's rows without a log entry.
func (d *Definition) Reaches() []Reach {
	s := reachSearch{Definition: d, seen: map[string]bool{}}
	own := lineage{copied: true}
	for i := range d.fields {
		own.columns, own.fields = append(own.columns, d.fields[i].name), append(own.fields, i)
	}
	own.triggers = own.columns
	for _, key := range s.keysOf(d.id) {
		if parent, reached := own.above(key, key.OnDelete); reached {
			s.addDelete(key.Parent, parent)
			s.climbDeletes(key.Parent, Reach{Fields: parent.fields, Through: key.Parent, Referenced: parent.columns})
		}
		if parent, reached := own.above(key, key.OnUpdate); reached {
			s.climbUpdates(key.Parent, parent)
		}
	}
	return s.found
}

func (s *reachSearch) keysOf(child source.TableID) []ForeignKey {
	return slices.DeleteFunc(slices.Clone(s.native.Cascades.Keys), func(key ForeignKey) bool { return key.Child != child })
}

// add reports whether the reach is new, which is what ends the search of a cycle.
func (s *reachSearch) add(r Reach) bool {
	name := fmt.Sprintf("%#v", r)
	if s.seen[name] {
		return false
	}
	s.seen[name], s.found = true, append(s.found, r)
	return true
}

func (s *reachSearch) addDelete(ancestor source.TableID, l lineage) {
	s.add(Reach{
		Ancestor: ancestor, OnDelete: true, OnUpdate: s.native.Cascades.Ancestor(ancestor).Versioned,
		Fields: l.fields, Places: s.places(ancestor, l.columns),
	})
}

// climbDeletes adds the reach for every ancestor whose deletes take rows of child with them.
func (s *reachSearch) climbDeletes(child source.TableID, r Reach) {
	for _, key := range s.keysOf(child) {
		r.Ancestor, r.OnDelete, r.OnUpdate = key.Parent, true, s.native.Cascades.Ancestor(key.Parent).Versioned
		if key.OnDelete == FollowsParent && s.add(r) {
			s.climbDeletes(key.Parent, r)
		}
	}
}

func (s *reachSearch) climbUpdates(ancestor source.TableID, l lineage) {
	if !s.add(Reach{
		Ancestor: ancestor, OnUpdate: true, Triggers: s.places(ancestor, l.triggers), Fields: l.fields, Places: s.places(ancestor, l.columns),
		Moves: l.copied && slices.ContainsFunc(l.fields, func(i int) bool { return s.fields[i].key }),
	}) {
		return
	}
	for _, key := range s.keysOf(ancestor) {
		if parent, reached := l.above(key, key.OnUpdate); reached {
			s.climbUpdates(key.Parent, parent)
		}
		if parent, reached := l.above(key, key.OnDelete); reached && key.OnDelete == ClearsColumns {
			s.addDelete(key.Parent, parent)
			s.climbDeletes(key.Parent, Reach{})
		}
	}
}

// places returns nil unless all the columns are known.
func (s *reachSearch) places(ancestor source.TableID, names []string) (places []int) {
	for _, name := range names {
		places = append(places, PlaceOf(s.native.Cascades.Ancestor(ancestor).Columns, name))
	}
	if slices.Contains(places, -1) {
		return nil
	}
	return places
}
