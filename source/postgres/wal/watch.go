package wal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/codec"
)

const (
	fullIdentity   = 'f'
	identityColumn = 1
)

// watch is a table whose changes are delivered.
type watch struct {
	table   *source.Table
	native  *codec.Native
	decoder *codec.Decoder
	isKey   []bool
	after   position

	// relation is the description that was last found to fit. places has each field's index in
	// its tuples, or -1 for a field that is in generated.
	relation  *pglogrepl.RelationMessage
	places    []int
	generated []*generated

	// open is the batch being filled. The first used of batches are in this delivery.
	open    *row.Batch
	batches []*row.Batch
	used    int

	// touched says that the transaction has changes for the table. applied counts them, and
	// repeats those that the server has yet to send again after a break.
	touched          bool
	applied, repeats int64
	netted           netting
	// gap says why changes are being dropped, until its notice is delivered.
	gap string
}

func (s *stream) Watch(table *source.Table, after source.Position) error {
	if s.txn.open {
		return errors.New("a table cannot be watched from inside a transaction")
	}
	native, err := codec.Parse(table)
	if err != nil {
		return err
	}
	w := &watch{
		table: table, native: native, decoder: codec.NewDecoder(table, native, s.log.options.OnLoss),
		isKey: make([]bool, len(table.Fields)),
	}
	if after != nil {
		if w.after, err = ownPosition(after); err != nil {
			return err
		}
	}
	for _, field := range table.Key {
		w.isKey[field] = true
	}
	s.Unwatch(table.ID)
	if former := s.watches[native.OID]; former != nil {
		s.Unwatch(former.table.ID)
		s.out.displaced = append(s.out.displaced, former.table.ID)
	}
	s.watches[native.OID], s.oids[table.ID] = w, native.OID
	s.polls.due = time.Time{}
	return nil
}

func (s *stream) Unwatch(id source.TableID) {
	oid, watched := s.oids[id]
	if !watched {
		return
	}
	w := s.watches[oid]
	is := func(other *watch) bool { return other == w }
	s.txn.touched, s.out.gaps = slices.DeleteFunc(s.txn.touched, is), slices.DeleteFunc(s.out.gaps, is)
	s.txn.netted -= w.netted.bytes
	delete(s.watches, oid)
	delete(s.oids, id)
	delete(s.polls.suspects, id)
}

// bind matches the log's description with the definition. The table's own name is left to
// Inspect, since the server does not always describe a table again when that changes.
func (w *watch) bind(relation *pglogrepl.RelationMessage) error {
	w.relation, w.places, w.generated = nil, w.places[:0], nil
	// The identity that counts for a partitioned table is that of each partition.
	ownIdentity := !w.native.Partitioned
	if ownIdentity && w.native.DeferrableKey && relation.ReplicaIdentity != fullIdentity {
		return misfit("its key is deferrable and its replica identity was not FULL")
	}
	next := 0
	for field, column := range w.native.Columns {
		name := w.table.Fields[field].Name
		if next == len(relation.Columns) || relation.Columns[next].Name != name {
			if column.Expression == "" {
				return misfit(fmt.Sprintf("the log lacks its column %q", name))
			}
			w.places, w.generated = append(w.places, -1), append(w.generated, newGenerated(w, field))
			continue
		}
		logged := relation.Columns[next]
		if logged.DataType != column.TypeOID || logged.TypeModifier != column.Modifier {
			return misfit(fmt.Sprintf("the log has another type for its column %q", name))
		}
		if ownIdentity && w.isKey[field] && logged.Flags&identityColumn == 0 {
			return misfit(fmt.Sprintf("its replica identity lacked the key's column %q", name))
		}
		w.places = append(w.places, next)
		next++
	}
	if next < len(relation.Columns) {
		return misfit(fmt.Sprintf("the log has another column, %q", relation.Columns[next].Name))
	}
	w.relation = relation
	return nil
}
