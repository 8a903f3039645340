package wal

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/session"
)

// rereadTimeout keeps a lock on one table from stopping the others.
const rereadTimeout = 5 * time.Second

// reread fills in a generated column's missing inputs from the table, for a row whose typed values
// would not give them back. That is exact only while the row is still the version that this
// transaction wrote.
func (s *stream) reread(ctx context.Context, g *generated, values []value) error {
	w := g.watch
	var (
		places  []int
		columns []string
	)
	for place, input := range g.inputs {
		if g.values[place].kind == missingValue {
			places, columns = append(places, place), append(columns, session.Quote(w.table.Fields[input].Name))
		}
	}
	conditions, parameters := []string{"xmin = $1::xid"}, [][]byte{strconv.AppendUint(nil, uint64(s.txn.xid), 10)}
	for _, field := range w.table.Key {
		if w.places[field] < 0 {
			return w.lacks(field)
		}
		parameters = append(parameters, values[w.places[field]].text)
		conditions = append(conditions, fmt.Sprintf("%s = $%d::%s",
			session.Quote(w.table.Fields[field].Name), len(parameters), w.native.Columns[field].TypeSQL))
	}
	from := session.Quote(w.table.ID.Namespace, w.table.ID.Name)
	if !w.native.Partitioned {
		from = "ONLY " + from
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(columns, ", "), from, strings.Join(conditions, " AND "))
	var rows [][][]byte
	limited, cancel := context.WithTimeout(ctx, rereadTimeout)
	defer cancel()
	err := s.log.options.Pool.DoBriefly(limited, func(conn *pgx.Conn) error {
		result := conn.PgConn().ExecParams(limited, query, parameters, nil, nil, nil).Read()
		rows = result.Rows
		return result.Err
	})
	if err != nil && (limited.Err() == nil || ctx.Err() != nil) {
		return g.explain(err)
	}
	if err != nil || len(rows) != 1 {
		return misfit(fmt.Sprintf("the log lacks a large input of its generated column %q, and the row is locked or has changed since; "+
			"REPLICA IDENTITY FULL prevents this", w.table.Fields[g.field].Name))
	}
	for i, text := range rows[0] {
		g.values[places[i]] = value{kind: textValue, text: text}
		if text == nil {
			g.values[places[i]].kind = nullValue
		}
	}
	return nil
}
