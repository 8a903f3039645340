package codec

import (
	"slices"
	"strings"
)

// typesByName has what a type's name alone says.
var typesByName = map[string]Column{
	"tinyint": {Kind: Integer, Size: 1}, "smallint": {Kind: Integer, Size: 2},
	"mediumint": {Kind: Integer, Size: 3}, "int": {Kind: Integer, Size: 4}, "bigint": {Kind: Integer, Size: 8},
	"float": {Kind: Float}, "double": {Kind: Double}, "decimal": {Kind: Decimal}, "bit": {Kind: Bit},
	"year": {Kind: Year}, "date": {Kind: Date}, "time": {Kind: Time},
	"datetime": {Kind: DateTime}, "timestamp": {Kind: Timestamp},
	"char": {Kind: Char}, "binary": {Kind: Char},
	"varchar": {Kind: Varchar}, "varbinary": {Kind: Varchar},
	"tinytext": {Kind: Blob, Size: 1}, "tinyblob": {Kind: Blob, Size: 1},
	"text": {Kind: Blob, Size: 2}, "blob": {Kind: Blob, Size: 2},
	"mediumtext": {Kind: Blob, Size: 3}, "mediumblob": {Kind: Blob, Size: 3},
	"longtext": {Kind: Blob, Size: 4}, "longblob": {Kind: Blob, Size: 4},
	"enum": {Kind: Enum}, "set": {Kind: Set}, "json": {Kind: JSON}, "vector": {Kind: Vector},
	"geometry": {Kind: Geometry}, "point": {Kind: Geometry}, "multipoint": {Kind: Geometry},
	"linestring": {Kind: Geometry}, "multilinestring": {Kind: Geometry},
	"polygon": {Kind: Geometry}, "multipolygon": {Kind: Geometry},
	"geomcollection": {Kind: Geometry}, "geometrycollection": {Kind: Geometry},
	"uuid": {Kind: UUID}, "inet4": {Kind: Inet4}, "inet6": {Kind: Inet6},
}

// ColumnOfType takes a type's name as the catalog prints it.
func ColumnOfType(name string) (column Column, known bool) {
	column, known = typesByName[name]
	return column, known
}

// IsNumber reports whether the column is of a kind that may be Unsigned.
func (c *Column) IsNumber() bool {
	return c.Kind == Integer || c.Kind == Decimal || c.Kind == Float || c.Kind == Double
}

// HasCharset reports whether the column is of a kind that has one, be it the binary one.
func (c *Column) HasCharset() bool {
	return c.Kind == Char || c.Kind == Varchar || c.Kind == Blob || c.Kind == Enum || c.Kind == Set
}

// SetCollation sets the charset too.
func (c *Column) SetCollation(collation string) {
	c.Charset, c.Collation = CharsetOf(collation), collation
}

// CharsetOf returns the charset of a collation.
func CharsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

// PlacesOf returns, in order, the indexes of the columns that are among the names.
func PlacesOf(columns, names []string) (places []int) {
	for i, column := range columns {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) }) {
			places = append(places, i)
		}
	}
	return places
}
