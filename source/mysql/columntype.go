package mysql

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// parseColumnType takes a type and a collation as SHOW FULL COLUMNS prints them.
func parseColumnType(declared, collation string, tinyIntOneIsBoolean bool) (codec.Column, error) {
	rest := tokenize(declared)
	name := rest.next().text
	column, known := codec.ColumnOfType(name)
	if !known || declared == "year(2)" {
		return column, fmt.Errorf("the type %s is not supported", declared)
	}
	var size, scale int
	if column.Kind == codec.Enum || column.Kind == codec.Set {
		column.Labels = parseLabels(&rest)
	} else {
		arguments := append(rest.list(), "", "")
		size, _ = strconv.Atoi(arguments[0]) // 0 if absent
		scale, _ = strconv.Atoi(arguments[1])
	}
	column.Unsigned = column.IsNumber() && rest.contains("unsigned")
	switch column.Kind {
	case codec.Integer:
		column.Boolean = tinyIntOneIsBoolean && name == "tinyint" && size == 1 && !column.Unsigned
	case codec.Decimal:
		column.Size, column.Scale, column.Zerofill = size, scale, rest.contains("zerofill")
	case codec.Float, codec.Double, codec.Bit, codec.Char, codec.Varchar:
		column.Size, column.Scale = size, scale
	case codec.Time, codec.DateTime, codec.Timestamp:
		column.Scale = size
	}
	if column.HasCharset() {
		column.SetCollation(cmp.Or(collation, codec.BinaryCharset))
	}
	return column, column.CheckCharset()
}

// parseLabels gives a question mark for a label that MySQL prints in hex, since it drops
// the leading zero of each byte there.
func parseLabels(rest *tokens) (labels []string) {
	for more := rest.accept("("); more; more = rest.next().text == "," {
		inHex := rest.accept("x")
		if label := rest.next().text; inHex {
			labels = append(labels, "?")
		} else {
			labels = append(labels, label)
		}
	}
	return labels
}
