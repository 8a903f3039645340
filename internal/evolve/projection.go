package evolve

import (
	"github.com/cdc-sinkd/cdc-sinkd/internal/cast"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Projection turns batches of a source table's fields into batches of its sink's columns, and
// back. A result shares memory with its argument, and is valid until the next call of the
// same method. A Projection belongs to one goroutine.
type Projection struct {
	layout           Layout
	toSink, toSource *mapping
}

// Projection returns a new one.
func (l Layout) Projection() *Projection {
	p := &Projection{layout: l}
	fieldTypes, columnTypes := row.Types(l.Table.Fields), l.Schema.Types()
	plain := l.Sources == nil
	for c := 0; plain && c < len(columnTypes); c++ {
		plain = columnTypes[c] == fieldTypes[c]
	}
	if !plain {
		p.toSink, p.toSource = newMapping(columnTypes, l.source), newMapping(fieldTypes, l.column)
	}
	return p
}

// ToSink gives NULL in the columns that no field feeds.
func (p *Projection) ToSink(fields *row.Batch) *row.Batch { return p.toSink.apply(fields) }

// ToSource gives NULL in the fields that are left out.
func (p *Projection) ToSource(columns *row.Batch) *row.Batch { return p.toSource.apply(columns) }

// SinkColumn is the column that a field feeds, or -1 if it is left out.
func (p *Projection) SinkColumn(field int) int { return p.layout.column(field) }

// mapping is one direction. The nil mapping changes nothing.
type mapping struct {
	origin func(int) int
	// own has the vectors that cannot be shared.
	own    *row.Batch
	result row.Batch
}

func newMapping(types []row.Type, origin func(int) int) *mapping {
	return &mapping{origin: origin, own: row.NewBatch(types), result: *row.NewBatch(types)}
}

func (m *mapping) apply(from *row.Batch) *row.Batch {
	if m == nil {
		return from
	}
	m.result.Ops, m.result.Sequences = from.Ops, from.Sequences
	for c := range m.own.Columns {
		into := &m.own.Columns[c]
		into.Truncate(0)
		switch origin := m.origin(c); {
		case origin < 0:
			for range from.Len() {
				into.AppendAbsent(row.Null)
			}
		case from.Columns[origin].Type == into.Type:
			into = &from.Columns[origin]
		default:
			cast.Append(into, &from.Columns[origin])
		}
		m.result.Columns[c] = *into
	}
	return &m.result
}
