package codec

import (
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Kind is a family of the server's column types.
type Kind uint8

// The kinds, each with the meaning of Column.Size and Column.Scale.
const (
	Integer Kind = iota + 1 // Size bytes
	Year
	Float   // Size and Scale as for Decimal if it rounds, else 0
	Double  // likewise
	Decimal // Size digits, Scale of them after the point
	Bit     // Size bits
	Date
	DateTime  // Scale fraction digits
	Timestamp // Scale fraction digits
	Time      // Scale fraction digits
	Char      // Size characters; BINARY too
	Varchar   // Size characters; VARBINARY too
	Blob      // a length of Size bytes; TEXT too
	Enum
	Set
	JSON // MySQL's; MariaDB's is text
	Geometry
	Vector
	UUID
	Inet4
	Inet6
)

var kindNames = [...]string{
	Integer: "integer", Year: "year", Float: "float", Double: "double", Decimal: "decimal", Bit: "bit",
	Date: "date", DateTime: "datetime", Timestamp: "timestamp", Time: "time",
	Char: "char", Varchar: "varchar", Blob: "blob", Enum: "enum", Set: "set", JSON: "json",
	Geometry: "geometry", Vector: "vector", UUID: "uuid", Inet4: "inet4", Inet6: "inet6",
}

// MarshalText stores a kind by name, so that the numbers are free to change.
func (k Kind) MarshalText() ([]byte, error) { return []byte(kindNames[k]), nil }

// UnmarshalText reads what MarshalText wrote.
func (k *Kind) UnmarshalText(text []byte) error {
	i := slices.Index(kindNames[:], string(text))
	if i <= 0 {
		return fmt.Errorf("unknown kind of column %q", text)
	}
	*k = Kind(i)
	return nil
}

// BinaryCharset is the charset of BINARY, VARBINARY and BLOB.
const BinaryCharset = "binary"

// The servers' limits.
const (
	maxDecimalDigits  = 65
	maxFractionDigits = 6
	maxBits           = 64
)

// Column is a column's type on the server.
type Column struct {
	Kind     Kind `json:"kind"`
	Size     int  `json:"size,omitempty"`
	Scale    int  `json:"scale,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	Zerofill bool `json:"zerofill,omitempty"`
	// Boolean marks a TINYINT(1) that is mirrored as true and false.
	Boolean   bool     `json:"boolean,omitempty"`
	Charset   string   `json:"charset,omitempty"`
	Collation string   `json:"collation,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	// UnknownLabels has the places in Labels of those that the server would not reveal.
	UnknownLabels []int `json:"unknownLabels,omitempty"`
	// Generated marks a column that the server computes from others, stored or not.
	Generated bool `json:"generated,omitempty"`
	// Inputs has the places of the columns that a generated one may read.
	Inputs        []int `json:"inputs,omitempty"`
	NotNull       bool  `json:"notNull,omitempty"`
	AutoIncrement bool  `json:"autoIncrement,omitempty"`
	// NoNegativeZero is for MariaDB, which logs -0.0 where it reads 0.0.
	NoNegativeZero bool `json:"noNegativeZero,omitempty"`
	// RawLineBreaks is for the older MySQL that does not escape those of base64 within JSON.
	RawLineBreaks bool `json:"rawLineBreaks,omitempty"`
}

// Type is the type of the column's mirror.
func (c *Column) Type() row.Type {
	switch c.Kind {
	case Integer:
		return c.integerType()
	case Year:
		return row.Type{Kind: row.Int}
	case Float:
		return row.Type{Kind: row.Float}
	case Double:
		return row.Type{Kind: row.Double}
	case Decimal:
		if c.Size <= row.MaxPrecision {
			return row.Type{Kind: row.Decimal, Precision: c.Size, Scale: c.Scale}
		}
	case Bit:
		if c.Size == 1 {
			return row.Type{Kind: row.Boolean}
		}
		return row.Type{Kind: row.Bytes}
	case Date:
		return row.Type{Kind: row.Date}
	case DateTime:
		return row.Type{Kind: row.Timestamp, Precision: c.Scale}
	case Timestamp:
		return row.Type{Kind: row.ZonedTimestamp, Precision: c.Scale}
	case Char, Varchar, Blob:
		if c.Charset == BinaryCharset {
			return row.Type{Kind: row.Bytes}
		}
	case Geometry, Vector:
		return row.Type{Kind: row.Bytes}
	}
	return row.Type{Kind: row.String}
}

func (c *Column) integerType() row.Type {
	bytes := c.Size
	if c.Unsigned {
		bytes++
	}
	switch {
	case c.Boolean:
		return row.Type{Kind: row.Boolean}
	case bytes == 1:
		return row.Type{Kind: row.TinyInt}
	case bytes == 2:
		return row.Type{Kind: row.SmallInt}
	case bytes <= 4:
		return row.Type{Kind: row.Int}
	case bytes <= 8:
		return row.Type{Kind: row.BigInt}
	default:
		return row.Type{Kind: row.Decimal, Precision: 20}
	}
}

// CheckCharset returns an error if the column's text cannot be converted to UTF-8.
func (c *Column) CheckCharset() error {
	_, err := c.converter()
	return err
}

// valid reports whether the sizes are ones that the decoders may rely on.
func (c *Column) valid() bool {
	switch c.Kind {
	case Integer:
		return slices.Contains([]int{1, 2, 3, 4, 8}, c.Size)
	case Decimal:
		return c.Size >= 1 && c.Size <= maxDecimalDigits && c.Scale >= 0 && c.Scale <= c.Size
	case Bit:
		return c.Size >= 1 && c.Size <= maxBits
	case DateTime, Timestamp, Time:
		return c.Scale >= 0 && c.Scale <= maxFractionDigits
	default:
		return c.Kind != 0
	}
}
