package binlog

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// announce turns an effect into notices, for its table and for that table's children.
func (a *applier) announce(e effect) {
	w := a.watches.find(e.table)
	switch {
	case w != nil && e.index != "" && !w.mayBeKey(e.index):
	case w != nil:
		a.notify(e.kind, w.table.ID, e.cause)
	case e.table.Name == "" || a.watches.matches(e.table):
		a.notify(e.kind, e.table, e.cause)
	}
	if e.index != "" || e.kind == source.Created {
		return
	}
	for _, c := range a.watches.childrenOf(e.table) {
		a.notify(e.kind, c.table.ID, e.cause+" on "+c.Ancestor.String()+", which a foreign key refers to")
	}
}

func (a *applier) notify(kind source.NoticeKind, table source.TableID, cause string) {
	if !slices.ContainsFunc(a.notices, func(n source.Notice) bool { return n.Kind == kind && n.Table == table }) {
		a.notices = append(a.notices, source.Notice{Kind: kind, Table: table, Cause: cause})
	}
}
