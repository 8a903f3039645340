package wal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/session"
)

// generated is a generated column that the log leaves out. The server computes it for a whole
// batch from the streamed values of its inputs.
type generated struct {
	watch  *watch
	field  int
	inputs []int
	query  string
	// values has the inputs of the row at hand.
	values []value
	// states has an entry for each row of the open batch: Present if it is to be computed.
	states []row.State
	// arrays has, for each input, those rows' values as the elements of a binary text[].
	arrays [][]byte
	count  int
	// rereadIn is the last transaction for which inputs were read from the table.
	rereadIn uint32
}

func newGenerated(w *watch, field int) *generated {
	column := w.native.Columns[field]
	sources, aliases := []string{"generate_series(1, $1::int)"}, []string{"n"}
	var typed []string
	for i, input := range column.Inputs {
		sources = append(sources, fmt.Sprintf("unnest($%d::text[])", i+2))
		aliases = append(aliases, fmt.Sprintf("c%d", i))
		cast := fmt.Sprintf("u.c%d::%s", i, w.native.Columns[input].TypeSQL)
		if collation := w.native.Columns[input].CollationSQL; collation != "" {
			cast += " COLLATE " + collation
		}
		typed = append(typed, cast+" AS "+session.Quote(w.table.Fields[input].Name))
	}
	query := fmt.Sprintf("SELECT (SELECT (%s)::%s FROM (SELECT %s) i) FROM ROWS FROM (%s) u (%s) ORDER BY u.n",
		column.Expression, column.TypeSQL, strings.Join(typed, ", "), strings.Join(sources, ", "), strings.Join(aliases, ", "))
	return &generated{watch: w, field: field, inputs: column.Inputs, query: query, arrays: make([][]byte, len(column.Inputs))}
}

// queueGenerated notes the inputs of a row that has just been appended.
func (s *stream) queueGenerated(ctx context.Context, w *watch, im image) error {
	for _, g := range w.generated {
		// exact says that the row's typed values, once filled in, give the inputs back as they are.
		missing, exact := 0, true
		g.values = g.values[:0]
		for _, input := range g.inputs {
			if w.places[input] < 0 {
				return w.lacks(input)
			}
			v := im.values[w.places[input]]
			g.values = append(g.values, v)
			switch v.kind {
			case missingValue:
				// An array is the only large value that can lose something.
				missing, exact = missing+1, exact && w.native.Columns[input].Delimiter == 0
			case textValue:
				exact = exact && w.decoder.Exact(input)
			}
		}
		key := w.isKey[g.field]
		// A value from a reread is right only for the transaction's last version of a row, so a
		// later version must not inherit it.
		unchanged := missing > 0 && missing == len(g.inputs) && g.rereadIn != s.txn.xid
		switch {
		case key && missing > 0:
			return w.lacks(g.field)
		case !key && (im.op.Retracts() || unchanged):
			g.states = append(g.states, row.Missing)
		case missing == 0:
			g.queue()
		case exact:
			g.states = append(g.states, row.Derived)
		default:
			g.rereadIn = s.txn.xid
			if err := s.persist(ctx, func() error { return s.reread(ctx, g, im.values) }); err != nil {
				return err
			}
			s.out.bytes += g.queue()
		}
	}
	return nil
}

// queue adds a row whose inputs are in values, and returns their size.
func (g *generated) queue() (size int) {
	g.states = append(g.states, row.Present)
	g.count++
	for i, v := range g.values {
		length := uint32(len(v.text))
		if v.kind == nullValue {
			length = math.MaxUint32
		}
		g.arrays[i] = append(binary.BigEndian.AppendUint32(g.arrays[i], length), v.text...)
		size += len(v.text)
	}
	return size
}

func (g *generated) reset() {
	g.states, g.count = g.states[:0], 0
	clear(g.arrays)
	clear(g.values)
}

// compute fills a vector with the first rows of those queued.
func (g *generated) compute(ctx context.Context, pool *session.Pool, into *row.Vector, rows int) error {
	skipUnwanted := func() {
		for into.Len() < rows && g.states[into.Len()] != row.Present {
			into.AppendAbsent(g.states[into.Len()])
		}
	}
	if g.count == 0 {
		skipUnwanted()
		return nil
	}
	parameters, formats := [][]byte{strconv.AppendInt(nil, int64(g.count), 10)}, []int16{pgtype.TextFormatCode}
	for _, elements := range g.arrays {
		var array []byte
		for _, word := range [...]uint32{1, 1, pgtype.TextOID, uint32(g.count), 1} { // dimensions, has NULLs, type, length, lower bound
			array = binary.BigEndian.AppendUint32(array, word)
		}
		parameters, formats = append(parameters, append(array, elements...)), append(formats, pgtype.BinaryFormatCode)
	}
	var decodeErr error
	err := pool.DoBriefly(ctx, func(conn *pgx.Conn) error {
		into.Truncate(0)
		result := conn.PgConn().ExecParams(ctx, g.query, parameters, nil, formats, nil)
		for skipUnwanted(); decodeErr == nil && into.Len() < rows && result.NextRow(); skipUnwanted() {
			if text := result.Values()[0]; text == nil {
				into.AppendAbsent(row.Null)
			} else {
				decodeErr = g.watch.decoder.Append(g.field, text, into)
			}
		}
		_, err := result.Close()
		return err
	})
	if decodeErr != nil {
		return misfit(decodeErr.Error())
	}
	return g.explain(err)
}

// explain makes the server's refusal a misfit, without its message, which may quote a value.
func (g *generated) explain(err error) error {
	if code := session.Code(err); code != "" && !errors.Is(err, source.ErrUnavailable) {
		return misfit(fmt.Sprintf("the server cannot compute its generated column %q (SQLSTATE %s)", g.watch.table.Fields[g.field].Name, code))
	}
	return err
}
