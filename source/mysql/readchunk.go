package mysql

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// ReadChunk reads a range with one statement and passes its rows to emit as inserts.
func (s *Source) ReadChunk(ctx context.Context, table *source.Table, keys source.Range, emit func(*row.Batch) error) error {
	definition, err := codec.Parse(table)
	if err != nil {
		return err
	}
	selection, err := newKeyOrder(table, definition).from(keys)
	if err != nil {
		return err
	}
	names := make([]string, len(table.Fields))
	for i, field := range table.Fields {
		names[i] = quoteName(field.Name)
	}
	selection.sql = "SELECT " + strings.Join(names, ", ") + selection.sql
	return s.pool.Do(ctx, func(conn *client.Conn) error {
		// Text comes as it is stored, to go through the same conversion as the log's.
		// A failure needs no undoing of this, since the pool then drops the connection.
		if _, err := session.Query(conn, "SET character_set_results = NULL"); err != nil {
			return err
		}
		if err := s.readRows(conn, table, definition, selection, emit); err != nil {
			return s.explain(conn, table.ID, err)
		}
		_, err := session.Query(conn, "SET character_set_results = utf8mb4")
		return err
	})
}

func (s *Source) readRows(conn *client.Conn, table *source.Table, definition *codec.Definition, selection clause, emit func(*row.Batch) error) error {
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
		return changedError(table.ID, err)
	}
	batch := row.NewBatch(row.Types(table.Fields))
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
