package binlog

import (
	"bytes"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

const tableNumberBytes = 6

// action is what a row event does.
type action uint8

const (
	inserts action = iota + 1
	updates
	// updatesPartly has, before each new image, a mark for JSON columns that hold only a diff.
	updatesPartly
	deletes
)

func (a action) hasTwoImages() bool { return a == updates || a == updatesPartly }

type rowsFormat struct {
	action               action
	hasExtra, compressed bool
}

var rowsFormats = [256]rowsFormat{
	writeRowsV1Event:            {action: inserts},
	updateRowsV1Event:           {action: updates},
	deleteRowsV1Event:           {action: deletes},
	writeRowsEvent:              {action: inserts, hasExtra: true},
	updateRowsEvent:             {action: updates, hasExtra: true},
	deleteRowsEvent:             {action: deletes, hasExtra: true},
	partialUpdateRowsEvent:      {action: updatesPartly, hasExtra: true},
	compressedWriteRowsV1Event:  {action: inserts, compressed: true},
	compressedUpdateRowsV1Event: {action: updates, compressed: true},
	compressedDeleteRowsV1Event: {action: deletes, compressed: true},
	compressedWriteRowsEvent:    {action: inserts, hasExtra: true, compressed: true},
	compressedUpdateRowsEvent:   {action: updates, hasExtra: true, compressed: true},
	compressedDeleteRowsEvent:   {action: deletes, hasExtra: true, compressed: true},
}

// tableMap is a table's shape as the log gives it. The server repeats it for every
// statement, so what is derived from it is kept here.
type tableMap struct {
	body            []byte
	id              source.TableID
	types, metadata []byte
	jsonColumns     int
	matches         bool
	// touchedAt is a hint for transaction.touch.
	touchedAt uint32

	// These follow from the watched tables, as of boundAt. See watchSet.bind.
	boundAt  uint64
	watch    *watch
	decoder  *codec.ImageDecoder
	children []child
}

func (t *tableMap) bitmapBytes() int { return (len(t.types) + 7) / 8 }

func (a *assembler) mapTable(e *event) error {
	body := fields{rest: e.body}
	number := body.number(tableNumberBytes)
	body.bytes(2) // flags
	if known := a.maps[number]; known != nil && bytes.Equal(known.body, body.rest) {
		return nil
	}
	table := &tableMap{body: bytes.Clone(body.rest)}
	body.rest = table.body
	for _, name := range []*string{&table.id.Namespace, &table.id.Name} {
		*name = string(body.bytes(body.number(1)))
		body.bytes(1)
	}
	table.types = body.bytes(body.packed())
	table.metadata = body.bytes(body.packed())
	if err := body.err(); err != nil {
		return err
	}
	table.jsonColumns = bytes.Count(table.types, []byte{mysql.MYSQL_TYPE_JSON})
	table.matches = a.watches.matches(table.id)
	a.maps[number] = table
	return nil
}

func (a *assembler) holdRows(e *event, format rowsFormat) (err error) {
	const noForeignKeyChecks, extraLengthBytes = 2, 2
	body := fields{rest: e.body}
	table := a.maps[body.number(tableNumberBytes)]
	cascades := body.number(2)&noForeignKeyChecks == 0
	if format.hasExtra {
		body.bytes(body.number(extraLengthBytes) - extraLengthBytes)
	}
	columns := body.packed()
	data := body.rest
	bitmapBytes := (columns + 7) / 8
	if format.action.hasTwoImages() {
		bitmapBytes *= 2
	}
	bitmaps := body.bytes(bitmapBytes)
	if body.short || len(body.rest) == 0 { // an event with no rows only ends a statement
		return body.err()
	}
	if table == nil || columns != uint64(len(table.types)) {
		return errors.New("a row event has no table map that fits it; check the file with the server's binlog tool")
	}
	at := a.open.touch(table)
	a.watches.bind(table)
	if !table.matches && table.watch == nil && len(table.children) == 0 {
		touched := &a.open.tables[at]
		touched.droppedDelete = touched.droppedDelete || cascades && format.action == deletes
		touched.droppedUpdate = touched.droppedUpdate || cascades && format.action.hasTwoImages()
		return nil
	}
	if format.compressed {
		if data, err = a.inflater.inflate(bitmaps, body.rest); err != nil {
			return err
		}
	}
	return a.open.rows.add(record{table: at, action: format.action, cascades: cascades, data: data})
}
