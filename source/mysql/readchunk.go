package mysql

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// ReadChunk reads a range with one statement and passes its rows to emit as inserts.
func (s *Source) ReadChunk(ctx context.Context, table *source.Table, keys source.Range, emit func(*row.Batch) error) error {
	if err := s.checkGivenKey(ctx, table, keys); err != nil {
		return err
	}
	return s.readRange(ctx, s.chunks, table, allColumns(table), keys, emit)
}

// ReadColumns is ReadChunk for batches that have just the given columns. It never reads a copy host.
func (s *Source) ReadColumns(ctx context.Context, table *source.Table, columns []int, keys source.Range, emit func(*row.Batch) error) error {
	return s.readRange(ctx, s.pool, table, columns, keys, emit)
}

func (s *Source) readRange(ctx context.Context, server lender, table *source.Table, columns []int, keys source.Range, emit func(*row.Batch) error) error {
	definition, err := codec.Parse(table)
	if err != nil {
		return err
	}
	from, err := newKeyOrder(table, definition).from(keys)
	if err != nil {
		return err
	}
	return s.selectRows(ctx, server, table, definition, columns, slices.Values([]clause{from}), emit)
}

func allColumns(table *source.Table) []int {
	columns := make([]int, len(table.Fields))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// selectRows runs a statement for each FROM and WHERE.
func (s *Source) selectRows(ctx context.Context, server lender, table *source.Table, definition *codec.Definition, columns []int,
	froms iter.Seq[clause], emit func(*row.Batch) error,
) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quoteName(table.Fields[c].Name)
	}
	selected := definition.Select(columns)
	return server.Do(ctx, func(conn *client.Conn) error {
		// Text comes as it is stored, to go through the same conversion as the log's.
		// A failure needs no undoing of this, since the pool then drops the connection.
		if _, err := session.Query(conn, "SET character_set_results = NULL"); err != nil {
			return err
		}
		for selection := range froms {
			selection.sql = "SELECT " + strings.Join(names, ", ") + selection.sql
			if err := s.readRows(conn, table.ID, selected, selection, emit); err != nil {
				return s.explain(conn, table.ID, err)
			}
		}
		_, err := session.Query(conn, "SET character_set_results = utf8mb4")
		return err
	})
}

func (s *Source) readRows(conn *client.Conn, id source.TableID, definition *codec.Definition, selection clause, emit func(*row.Batch) error) error {
	statement, err := conn.Prepare(selection.sql)
	if err != nil {
		return err
	}
	result := newResultReader(conn)
	defer result.release()
	columns, err := result.execute(statement.ID, selection.parameters)
	if err != nil {
		return err
	}
	decoder, err := definition.NewResultDecoder(columns, s.onLoss)
	if err != nil {
		return source.ChangedError(id, err)
	}
	batch := definition.NewBatch()
	for more := true; more; batch.Reset() {
		if more, err = fillBatch(batch, result, decoder); err != nil {
			return err
		}
		if batch.Len() > 0 {
			if err := emit(batch); err != nil {
				return err
			}
		}
	}
	return statement.Close()
}

func fillBatch(batch *row.Batch, result *resultReader, decoder *codec.ResultDecoder) (more bool, err error) {
	for !batch.Full() {
		packet, err := result.nextRow()
		if err != nil || packet == nil {
			return false, err
		}
		if err := decoder.Decode(packet, batch); err != nil {
			return false, err
		}
	}
	return true, nil
}
