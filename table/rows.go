package table

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cdc-sinkd/cdc-sinkd/internal/cast"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
)

// Rows steps through one snapshot of a table. It belongs to one goroutine. The methods that
// take a column, an index into Schema().Columns, may be called only after Next has returned true.
type Rows struct {
	ctx    context.Context
	name   Name
	schema Schema
	unread []bucket

	scanner *lsm.Scanner
	batch   *row.Batch
	at      int
	err     error
}

type bucket struct {
	place *lsm.Files
	files []paimon.DataFile
}

// Schema describes the rows.
func (r *Rows) Schema() Schema { return r.schema }

// Next moves to the next row. It returns false at the end and on a failure, which Err tells apart.
func (r *Rows) Next() bool {
	if r.at++; r.batch != nil && r.at < r.batch.Len() {
		return true
	}
	r.batch, r.at = nil, 0
	for r.batch == nil && (r.scanner != nil || len(r.unread) > 0) {
		if err := r.advance(); err != nil {
			r.err = fmt.Errorf("scan %s: %w", r.name, err)
			r.Close()
		}
	}
	return r.batch != nil
}

// advance opens the next bucket, reads a batch of the open one, or closes it.
func (r *Rows) advance() (err error) {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if r.scanner == nil {
		next := r.unread[0]
		r.unread = r.unread[1:]
		r.scanner, err = next.place.Scan(r.ctx, next.files)
		return err
	}
	if r.batch, err = r.scanner.Next(); errors.Is(err, io.EOF) {
		r.scanner.Close()
		r.scanner = nil
		return nil
	}
	return err
}

// Err returns the failure that ended the rows early, if any.
func (r *Rows) Err() error { return r.err }

// Close releases the open files. It may be called more than once.
func (r *Rows) Close() {
	if r.scanner != nil {
		r.scanner.Close()
	}
	r.scanner, r.batch, r.unread = nil, nil, nil
}

// IsNull reports whether a column of the current row is NULL.
func (r *Rows) IsNull(column int) bool { return r.batch.Columns[column].States[r.at] != row.Present }

// Value returns a column of the current row, for the caller to keep:
//
//	NULL                              nil
//	BOOLEAN                           bool
//	TINYINT, SMALLINT, INT, BIGINT    int64
//	FLOAT                             float32
//	DOUBLE                            float64
//	STRING                            string
//	DECIMAL, TIME                     string, as AppendText writes it
//	BYTES                             []byte
//	DATE, TIMESTAMP                   time.Time, whose clock in UTC shows the value
//	TIMESTAMP WITH LOCAL TIME ZONE    time.Time, the instant, in UTC
//	ARRAY                             []any, of its elements' values
func (r *Rows) Value(column int) any { return valueOf(&r.batch.Columns[column], r.at) }

// AppendText appends a column of the current row to out as text, and nothing for NULL.
//
//	BOOLEAN                           true or false
//	FLOAT, DOUBLE                     the fewest digits that read back the same; NaN, Infinity, -Infinity
//	DECIMAL                           all digits of its scale, as in 12.50
//	BYTES                             standard base64
//	DATE                              2006-01-02
//	TIME(p)                           15:04:05, with exactly p fraction digits
//	TIMESTAMP(p)                      2006-01-02T15:04:05, with exactly p fraction digits
//	TIMESTAMP WITH LOCAL TIME ZONE    the same in UTC, followed by Z
//	ARRAY                             a JSON array, with null for NULL; an element's text is quoted
//	                                  unless it is a boolean, an integer or a finite FLOAT or DOUBLE
func (r *Rows) AppendText(out []byte, column int) []byte {
	if r.IsNull(column) {
		return out
	}
	return cast.AppendText(out, &r.batch.Columns[column], r.at)
}
