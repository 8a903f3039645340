package binlog

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// child is a watched table that changes when an ancestor does, in one way.
type child struct {
	*watch
	*codec.Reach
}

// childIndex has the children of each ancestor, by dialect.key.
type childIndex map[source.TableID][]child

func (x childIndex) add(dialect *dialect, w *watch) {
	for _, reach := range w.definition.Reaches() {
		ancestor := dialect.key(reach.Ancestor)
		x[ancestor] = append(x[ancestor], child{w, &reach})
	}
}

func (x childIndex) remove(dialect *dialect, w *watch) {
	for _, a := range w.definition.Cascades().Ancestors {
		ancestor := dialect.key(a.ID)
		// A clone, since table maps and loops may still hold the slice.
		x[ancestor] = slices.DeleteFunc(slices.Clone(x[ancestor]), func(c child) bool { return c.watch == w })
		if len(x[ancestor]) == 0 {
			delete(x, ancestor)
		}
	}
}
