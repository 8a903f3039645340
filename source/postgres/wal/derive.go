package wal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/codec"
)

// deriveAttempts spans a few seconds. Every table waits meanwhile.
const deriveAttempts = 7

// Derive replaces the Derived entries of rows that have no Missing value any more.
func (l *Log) Derive(ctx context.Context, table *source.Table, rows *row.Batch) error {
	var w *watch
	for field := range rows.Columns {
		if !slices.Contains(rows.Columns[field].States, row.Derived) {
			continue
		}
		if w == nil {
			native, err := codec.Parse(table)
			if err != nil {
				return err
			}
			w = &watch{table: table, native: native, decoder: codec.NewDecoder(table, native, l.options.OnLoss)}
		}
		if err := l.deriveColumn(ctx, newGenerated(w, field), rows); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) deriveColumn(ctx context.Context, g *generated, rows *row.Batch) error {
	column := &rows.Columns[g.field]
	for i, state := range column.States {
		if state != row.Derived {
			continue
		}
		if err := g.queueTyped(rows, i); err != nil {
			return err
		}
	}
	computed := row.Vector{Type: column.Type}
	for attempt := 1; ; attempt++ {
		err := g.compute(ctx, l.options.Pool, &computed, g.count)
		if err == nil {
			break
		}
		if attempt == deriveAttempts || !errors.Is(err, source.ErrUnavailable) {
			return err
		}
		if err := clock.Sleep(ctx, clock.System{}, clock.Backoff(attempt, 100*time.Millisecond, 2*time.Second)); err != nil {
			return err
		}
	}
	merged, next := row.Vector{Type: column.Type}, 0
	for i, state := range column.States {
		if state == row.Derived {
			merged.AppendFrom(&computed, next)
			next++
		} else {
			merged.AppendFrom(column, i)
		}
	}
	*column = merged
	return nil
}

// queueTyped queues row i of a batch, whose inputs the stream has found to be exact.
func (g *generated) queueTyped(rows *row.Batch, i int) error {
	g.values = g.values[:0]
	for _, input := range g.inputs {
		switch from := &rows.Columns[input]; from.States[i] {
		case row.Present:
			g.values = append(g.values, value{kind: textValue, text: []byte(g.watch.native.Columns[input].Text(from, i))})
		case row.Null:
			g.values = append(g.values, value{kind: nullValue})
		default:
			return g.watch.lacks(input)
		}
	}
	g.queue()
	return nil
}
