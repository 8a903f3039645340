package main

import (
	"io"

	"github.com/cdc-sinkd/cdc-sinkd/table"
)

// The first rows, up to either limit, set the columns' widths, so that the rest can stream.
const (
	sampleRows  = 1000
	sampleBytes = 1 << 20
)

func printGrid(out io.Writer, rows *table.Rows) error {
	columns := rows.Schema().Columns
	header := make([]string, len(columns))
	for i, column := range columns {
		header[i] = column.Name
	}
	var text []byte
	readBytes := 0
	readCells := func() []string {
		cells := make([]string, len(columns))
		for i := range cells {
			if rows.IsNull(i) {
				cells[i] = "NULL"
				continue
			}
			text = rows.AppendText(text[:0], i)
			cells[i] = string(text)
			readBytes += len(text)
		}
		return cells
	}
	sample := [][]string{header}
	for len(sample) <= sampleRows && readBytes < sampleBytes && rows.Next() {
		sample = append(sample, readCells())
	}
	var start page
	widths := start.grid(sample)
	return streamRows(out, rows, start.text, func(pending []byte) ([]byte, error) {
		p := page{pending}
		p.gridLine(widths, readCells())
		return p.text, nil
	})
}
