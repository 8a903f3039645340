package main

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/table"
)

func printJSONLines(out io.Writer, rows *table.Rows) error {
	columns := rows.Schema().Columns
	keys, kinds := make([][]byte, len(columns)), make([]row.Kind, len(columns))
	for i, column := range columns {
		columnType, err := row.ParseType(column.Type)
		if err != nil {
			return err
		}
		keys[i], kinds[i] = append(appendJSONString(nil, []byte(column.Name)), ':'), columnType.Kind
	}
	var text []byte
	return streamRows(out, rows, nil, func(line []byte) ([]byte, error) {
		separator := byte('{')
		for i, key := range keys {
			line, separator = append(append(line, separator), key...), ','
			if rows.IsNull(i) {
				line = append(line, "null"...)
				continue
			}
			text = rows.AppendText(text[:0], i)
			if kinds[i] == row.String && !utf8.Valid(text) {
				return nil, fmt.Errorf("the column %s has text that is not UTF-8, which JSON cannot hold; use --format csv", columns[i].Name)
			}
			line = appendJSONValue(line, kinds[i], text)
		}
		return append(line, '}', '\n'), nil
	})
}

func appendJSONValue(line []byte, kind row.Kind, text []byte) []byte {
	switch kind {
	case row.Boolean, row.TinyInt, row.SmallInt, row.Int, row.BigInt:
		return append(line, text...)
	case row.Float, row.Double:
		// JSON has no number for NaN and the infinities, whose text ends in a letter.
		if text[len(text)-1] <= '9' {
			return append(line, text...)
		}
	}
	return appendJSONString(line, text)
}

// appendJSONString quotes UTF-8 text without allocating, which encoding/json cannot.
func appendJSONString(line, text []byte) []byte {
	line = append(line, '"')
	copied := 0
	for i := 0; i < len(text); {
		if b := text[i]; b >= ' ' && b <= '~' && b != '"' && b != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r < utf8.RuneSelf || isUnsafe(r) || r == '\u2028' || r == '\u2029' {
			line = appendJSONEscape(append(line, text[copied:i]...), r)
			copied = i + size
		}
		i += size
	}
	return append(append(line, text[copied:]...), '"')
}

func appendJSONEscape(line []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(line, '\\', byte(r))
	case '\n':
		return append(line, `\n`...)
	case '\r':
		return append(line, `\r`...)
	case '\t':
		return append(line, `\t`...)
	default:
		return fmt.Appendf(line, `\u%04x`, r)
	}
}
