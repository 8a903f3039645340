package binlog

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/ddl"
)

// addWrite notes the gaps that a change leaves which was logged as a statement.
func (a *assembler) addWrite(label string, footprint *ddl.Footprint, databases []string) {
	if len(databases) == 0 || slices.Contains(databases, "") {
		databases = []string{""}
	}
	for _, database := range databases {
		gap := effect{kind: source.Gap, table: a.dialect.stored(source.TableID{Namespace: database}), cause: label}
		if footprint == nil {
			a.open.add(gap)
			continue
		}
		for _, gap.suspect = range footprint.Named {
			gap.written = slices.Contains(footprint.Written, gap.suspect)
			a.open.add(gap)
		}
	}
}

// baseTable is the knowledge that a name is no view's. It outlasts a watch, since a table is not
// watched while it waits for the copy that one statement causes, and more statements tend to follow.
type baseTable struct {
	id          source.TableID
	triggerless bool
	// after is the place from which that is taken to hold. It was read between there and readBy.
	after, readBy place
	// reliedOn says that it has spared other tables a copy.
	reliedOn bool
}

// baseTables is by dialect.key. It has at most the tables that were watched and still exist.
type baseTables map[source.TableID]*baseTable

func (b baseTables) learn(key source.TableID, w *watch, readBy place) {
	triggerless := w.definition.Native().Triggerless
	if known := b[key]; known == nil || known.triggerless != triggerless {
		b[key] = &baseTable{id: w.table.ID, triggerless: triggerless, after: w.after, readBy: readBy}
	}
}

// narrow turns a gap that has a suspect into one for that table, or into none, where that is provable.
func (a *applier) narrow(e effect) (_ effect, remains bool) {
	known := a.watches.baseTables[a.watches.dialect.key(e.suspect)]
	if known == nil || !a.end.after(known.after) || e.written && !known.triggerless {
		return e, true
	}
	known.reliedOn = true
	e.table = known.id
	return e, e.written
}

// forgetBaseTables takes any effect but a gap. A definition is read a moment after the place that it is
// taken to hold from, so what DDL removes until then may be a trigger or a view that it already lacked.
func (a *applier) forgetBaseTables(e effect) {
	known, key := a.watches.baseTables, a.watches.dialect.key(e.table)
	switch {
	case e.kind == source.Truncated, e.kind == source.Redefined && !e.alteration.AddsTrigger:
		return
	case key.Name != "":
		known = baseTables{key: known[key]}
	}
	for name, table := range known {
		if table == nil || !(source.Notice{Table: key}).Concerns(name) || !a.end.after(table.after) {
			continue
		}
		if table.reliedOn && e.kind != source.Redefined && !a.end.after(table.readBy) {
			a.notify(source.Gap, source.TableID{}, e.cause+" after changes that were logged as statements")
		}
		if table.reliedOn = false; e.kind != triggerDropped {
			delete(a.watches.baseTables, name)
		}
	}
}
