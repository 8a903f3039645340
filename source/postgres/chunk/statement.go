package chunk

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/codec"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/session"
)

// preferIndex holds until the end of its transaction. With stale statistics the planner
// would otherwise scan and sort the whole table for each chunk.
const preferIndex = "SELECT set_config('enable_seqscan', 'off', true), set_config('enable_sort', 'off', true)"

// statement is SQL with its parameters, as text.
type statement struct {
	sql    string
	values [][]byte
	types  []uint32
}

// bind adds a key's values as parameters, and returns the SQL that stands for each.
func (s *statement) bind(key []keyColumn, values []string) []string {
	operands := make([]string, len(values))
	for i, value := range values {
		s.values, s.types = append(s.values, []byte(value)), append(s.types, key[i].valueType)
		operands[i] = "$" + strconv.Itoa(len(s.values)) + key[i].valueCast
	}
	return operands
}

// from names the table as t.
func (v visit) from() string {
	only := "ONLY "
	if v.native.Partitioned {
		only = ""
	}
	return " FROM " + only + session.Quote(v.table.ID.Namespace, v.table.ID.Name) + " t"
}

func (v visit) column(i int) string { return "t." + session.Quote(v.table.Fields[i].Name) }

func (v visit) selectAll() string {
	columns := make([]string, len(v.table.Fields))
	for i := range columns {
		columns[i] = v.column(i)
	}
	return "SELECT " + strings.Join(columns, ", ") + v.from()
}

// run streams the rows of a query to each. An empty read goes first in the same transaction:
// it shows what the table's name now stands for, and its lock keeps that so.
// After an error the connection is unusable.
func (v visit) run(ctx context.Context, query statement, each func(values [][]byte) error) error {
	var batch pgconn.Batch
	batch.ExecParams(v.selectAll()+" WHERE false", nil, nil, nil, nil)
	batch.ExecParams(preferIndex, nil, nil, nil, nil)
	batch.ExecParams(query.sql, query.values, query.types, nil, nil)
	results := v.conn.PgConn().ExecBatch(ctx, &batch)
	const probe, rows = 0, 2
	for step := 0; results.NextResult(); step++ {
		result := results.ResultReader()
		if step == probe {
			if err := v.checkShape(result.FieldDescriptions()); err != nil {
				return err
			}
		}
		for step == rows && result.NextRow() {
			if err := each(result.Values()); err != nil {
				return err
			}
		}
		if _, err := result.Close(); err != nil {
			return err
		}
	}
	return results.Close()
}

func (v visit) checkShape(columns []pgconn.FieldDescription) error {
	for i, found := range columns {
		if found.TableOID != v.native.OID {
			return source.ChangedError(v.table.ID, errors.New("another table has its name"))
		}
		if int16(found.TableAttributeNumber) != v.native.Columns[i].Number {
			return source.ChangedError(v.table.ID, fmt.Errorf("another column has the name %s", found.Name))
		}
		// A result has domains resolved, but does not tell an array's elements.
		now := codec.Column{BaseOID: found.DataTypeOID, BaseModifier: found.TypeModifier}
		if v.native.Columns[i].Delimiter == 0 && now.Type() != v.table.Fields[i].Type {
			return source.ChangedError(v.table.ID, fmt.Errorf("column %s has another type", found.Name))
		}
	}
	return nil
}
