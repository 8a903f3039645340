package binlog

import (
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

const (
	// A delivery ends at the first transaction boundary past deliveryBytes, and inside a
	// transaction only past twice that, so that small transactions are never split.
	deliveryBytes = 2 << 20
	// spareBytes bounds the empty batches that are kept for reuse.
	spareBytes = 16 << 20
	// cellBytes is what a decoded value takes at most, besides its bytes.
	cellBytes = 9
)

// collector gathers one delivery's batches, and reuses them for the next.
type collector struct {
	lent     []lentBatch
	cascades []source.Cascade
	// cascadeOf has the values, or nil, of each entry in cascades.
	cascadeOf map[cascadeKey]*row.Batch
	// sizeBytes estimates the memory that the lent batches use.
	sizeBytes int

	spare     map[*watch][]*row.Batch
	keptBytes int
}

type lentBatch struct {
	owner *watch
	rows  *row.Batch
}

// batchFor returns a batch of the table that has room for another change.
func (c *collector) batchFor(w *watch) *row.Batch {
	if w.open != nil && !w.open.Full() {
		return w.open
	}
	if spare := c.spare[w]; len(spare) > 0 {
		w.open, c.spare[w] = spare[len(spare)-1], spare[:len(spare)-1]
		c.keptBytes -= w.open.MemoryBytes()
	} else {
		w.open = row.NewBatch(row.Types(w.table.Fields))
		c.sizeBytes += w.open.MemoryBytes()
	}
	c.lent = append(c.lent, lentBatch{w, w.open})
	return w.open
}

// cascadeKey tells apart the cascades of one delivery.
type cascadeKey struct {
	owner *watch
	reach *codec.Reach
	// fields has a bit for each of the reach's fields that the cascade has values of.
	fields uint64
}

// valuesFor returns the values of the cascade that build describes, which is called once in a delivery.
func (c *collector) valuesFor(key cascadeKey, build func() source.Cascade) *row.Batch {
	values, known := c.cascadeOf[key]
	if !known {
		if c.cascadeOf == nil {
			c.cascadeOf = map[cascadeKey]*row.Batch{}
		}
		cascade := build()
		values = cascade.Values
		c.cascades, c.cascadeOf[key] = append(c.cascades, cascade), values
	}
	return values
}

func (c *collector) appendChanges(changes []source.Changes) []source.Changes {
	for _, lent := range c.lent {
		if lent.rows.Len() > 0 {
			changes = append(changes, source.Changes{Table: lent.owner.table.ID, Rows: lent.rows})
		}
	}
	return changes
}

// recycle takes back the last delivery's batches.
func (c *collector) recycle() {
	for _, lent := range c.lent {
		lent.owner.open = nil
		size := lent.rows.MemoryBytes()
		if size > spareBytes/4 {
			continue
		}
		// Starting afresh makes room for the tables that are busy now.
		if c.spare == nil || c.keptBytes+size > spareBytes {
			c.spare, c.keptBytes = map[*watch][]*row.Batch{}, 0
		}
		lent.rows.Reset()
		c.spare[lent.owner] = append(c.spare[lent.owner], lent.rows)
		c.keptBytes += size
	}
	clear(c.lent)
	clear(c.cascades)
	clear(c.cascadeOf)
	c.cascades = c.cascades[:0]
	c.lent, c.sizeBytes = c.lent[:0], 0
}
