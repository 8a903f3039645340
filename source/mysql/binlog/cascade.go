package binlog

import (
	"bytes"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// checkCascades finds the children that a parent's delete or update may have changed.
// The storage engine makes such changes, and they never reach the log.
func (a *applier) checkCascades(parent *tableMap, r record) {
	for _, c := range parent.children {
		if r.action == deletes && c.OnDelete ||
			r.action != deletes && c.OnUpdate && a.wants(c.watch) && a.mayChange(parent, r, c.Triggers) {
			a.cascadeGap(c)
		}
	}
}

func (a *applier) cascadeGap(c child) {
	if a.wants(c.watch) {
		a.notify(source.Gap, c.table.ID, "a change to "+c.Ancestor.String()+" may have cascaded through a foreign key, which the log omits")
	}
}

// mayChange reports false only if an update is known to leave the columns as they were.
func (a *applier) mayChange(parent *tableMap, update record, columns []int) bool {
	in := splitRecord(parent, update)
	for len(in.rest) > 0 {
		var rest []byte
		var err error
		if a.before, rest, err = codec.SplitImage(parent.types, parent.metadata, in.first, in.rest, a.before[:0]); err != nil {
			return true
		}
		if update.action == updatesPartly {
			rest, _ = cutValueOptions(parent, rest) // a diff has a length, like any value
		}
		if a.after, rest, err = codec.SplitImage(parent.types, parent.metadata, in.second, rest, a.after[:0]); err != nil {
			return true
		}
		if len(columns) == 0 || len(rest) == len(in.rest) {
			return true
		}
		for _, c := range columns {
			if c >= len(parent.types) {
				return true
			}
			unchanged := !isPresent(in.second, c) || isPresent(in.first, c) && sameCell(a.before[c], a.after[c])
			if !unchanged {
				return true
			}
		}
		in.rest = rest
	}
	return false
}

func sameCell(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }
