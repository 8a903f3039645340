package mysql

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// typesByName has what a type's name alone says.
var typesByName = map[string]codec.Column{
	"tinyint": {Kind: codec.Integer, Size: 1}, "smallint": {Kind: codec.Integer, Size: 2},
	"mediumint": {Kind: codec.Integer, Size: 3}, "int": {Kind: codec.Integer, Size: 4}, "bigint": {Kind: codec.Integer, Size: 8},
	"float": {Kind: codec.Float}, "double": {Kind: codec.Double}, "decimal": {Kind: codec.Decimal}, "bit": {Kind: codec.Bit},
	"year": {Kind: codec.Year}, "date": {Kind: codec.Date}, "time": {Kind: codec.Time},
	"datetime": {Kind: codec.DateTime}, "timestamp": {Kind: codec.Timestamp},
	"char": {Kind: codec.Char}, "binary": {Kind: codec.Char},
	"varchar": {Kind: codec.Varchar}, "varbinary": {Kind: codec.Varchar},
	"tinytext": {Kind: codec.Blob, Size: 1}, "tinyblob": {Kind: codec.Blob, Size: 1},
	"text": {Kind: codec.Blob, Size: 2}, "blob": {Kind: codec.Blob, Size: 2},
	"mediumtext": {Kind: codec.Blob, Size: 3}, "mediumblob": {Kind: codec.Blob, Size: 3},
	"longtext": {Kind: codec.Blob, Size: 4}, "longblob": {Kind: codec.Blob, Size: 4},
	"enum": {Kind: codec.Enum}, "set": {Kind: codec.Set}, "json": {Kind: codec.JSON}, "vector": {Kind: codec.Vector},
	"geometry": {Kind: codec.Geometry}, "point": {Kind: codec.Geometry}, "multipoint": {Kind: codec.Geometry},
	"linestring": {Kind: codec.Geometry}, "multilinestring": {Kind: codec.Geometry},
	"polygon": {Kind: codec.Geometry}, "multipolygon": {Kind: codec.Geometry},
	"geomcollection": {Kind: codec.Geometry}, "geometrycollection": {Kind: codec.Geometry},
	"uuid": {Kind: codec.UUID}, "inet4": {Kind: codec.Inet4}, "inet6": {Kind: codec.Inet6},
}

// parseColumnType takes a type and a collation as SHOW FULL COLUMNS prints them.
func parseColumnType(declared, collation string, tinyIntOneIsBoolean bool) (codec.Column, error) {
	rest := tokenize(declared)
	name := rest.next().text
	column, known := typesByName[name]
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
	switch column.Kind {
	case codec.Integer:
		column.Unsigned = rest.contains("unsigned")
		column.Boolean = tinyIntOneIsBoolean && name == "tinyint" && size == 1 && !column.Unsigned
	case codec.Decimal:
		column.Size, column.Scale, column.Zerofill = size, scale, rest.contains("zerofill")
	case codec.Bit, codec.Char, codec.Varchar:
		column.Size = size
	case codec.Time, codec.DateTime, codec.Timestamp:
		column.Scale = size
	}
	switch column.Kind {
	case codec.Char, codec.Varchar, codec.Blob, codec.Enum, codec.Set:
		column.Collation = cmp.Or(collation, codec.BinaryCharset)
		column.Charset, _, _ = strings.Cut(column.Collation, "_")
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
