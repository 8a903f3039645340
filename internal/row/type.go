// Package row holds the typed column batches that every stage passes on.
//
// Invariants:
//   - Every vector of a batch has one entry per row, whatever the entry's state.
//   - A value has one representation, so equal values have equal bits and bytes.
//
// Nothing here is safe for concurrent change; a batch that is only read may be shared.
package row

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind is a column's logical type.
type Kind uint8

// The kinds, each with its representation in a Vector.
const (
	Boolean        Kind = iota + 1 // Ints: 0 or 1
	TinyInt                        // Ints
	SmallInt                       // Ints
	Int                            // Ints
	BigInt                         // Ints
	Float                          // Ints: math.Float32bits, zero-extended
	Double                         // Ints: math.Float64bits
	Decimal                        // unscaled; Ints up to 18 digits, else WideDecimalSize bytes
	Date                           // Ints: days since 1970-01-01, proleptic Gregorian
	Time                           // Ints: milliseconds of the day
	Timestamp                      // Ints: wall-clock microseconds since 1970-01-01T00:00
	ZonedTimestamp                 // Ints: microseconds since the Unix epoch
	String                         // bytes: UTF-8
	Bytes                          // bytes
	Array                          // bytes: elements, as Vector.AppendArray packs them
)

const (
	// MaxCompactPrecision is the most digits of a decimal that is held in an int64.
	MaxCompactPrecision = 18
	// MaxPrecision is the most digits of any decimal.
	MaxPrecision = 38
	// WideDecimalSize is the length of a wider decimal: big-endian two's complement.
	WideDecimalSize = 16
)

// Type is a kind with its parameters. Precision is the digits of a decimal, or the
// fraction digits of a time or timestamp. An Array's parameters are those of its elements.
type Type struct {
	Kind      Kind
	Precision int
	Scale     int
	// ElementKind is set for an Array, and is never Array itself.
	ElementKind Kind
}

// ArrayOf is the type of arrays whose elements, which may be NULL, have the given type.
func ArrayOf(element Type) Type {
	return Type{Kind: Array, Precision: element.Precision, Scale: element.Scale, ElementKind: element.Kind}
}

// Element is the type of an Array's elements.
func (t Type) Element() Type {
	return Type{Kind: t.ElementKind, Precision: t.Precision, Scale: t.Scale}
}

// Field is a named column.
type Field struct {
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	Comment string `json:"comment,omitempty"`
}

// Variable reports whether a Vector holds values of the type as bytes rather than in Ints.
func (t Type) Variable() bool {
	return t.Kind == String || t.Kind == Bytes || t.Kind == Array || t.Kind == Decimal && t.Precision > MaxCompactPrecision
}

var kindNames = [...]string{
	Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Int: "INT", BigInt: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Decimal: "DECIMAL", Date: "DATE", Time: "TIME",
	Timestamp: "TIMESTAMP", String: "STRING", Bytes: "BYTES",
}

const zoneSuffix = " WITH LOCAL TIME ZONE"

// String gives the type's SQL name, such as "DECIMAL(10, 2)".
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case Array:
		return "ARRAY<" + t.Element().String() + ">"
	case Time, Timestamp:
		return fmt.Sprintf("%s(%d)", kindNames[t.Kind], t.Precision)
	case ZonedTimestamp:
		return fmt.Sprintf("TIMESTAMP(%d)%s", t.Precision, zoneSuffix)
	default:
		return kindNames[t.Kind]
	}
}

// ParseType is the inverse of Type.String.
func ParseType(text string) (Type, error) {
	if inner, isArray := strings.CutPrefix(text, "ARRAY<"); isArray && strings.HasSuffix(inner, ">") && !strings.Contains(inner, "<") {
		element, err := ParseType(strings.TrimSuffix(inner, ">"))
		return ArrayOf(element), err
	}
	rest, zoned := strings.CutSuffix(text, zoneSuffix)
	name, arguments, _ := strings.Cut(strings.TrimSuffix(rest, ")"), "(")
	precision, scale, _ := strings.Cut(arguments, ", ")
	var t Type
	for kind, kindName := range kindNames {
		if kindName == name && name != "" {
			t.Kind = Kind(kind)
		}
	}
	if zoned && t.Kind == Timestamp {
		t.Kind = ZonedTimestamp
	}
	// Malformed numbers fail the comparison with the text below.
	t.Precision, _ = strconv.Atoi(precision)
	t.Scale, _ = strconv.Atoi(scale)
	if t.Kind == 0 || t.String() != text || !t.representable() {
		return Type{}, fmt.Errorf("unsupported type %q", text)
	}
	return t, nil
}

func (t Type) representable() bool {
	switch t.Kind {
	case Decimal:
		return t.Precision >= 1 && t.Precision <= MaxPrecision && t.Scale >= 0 && t.Scale <= t.Precision
	case Time:
		return t.Precision >= 0 && t.Precision <= 3
	case Timestamp, ZonedTimestamp:
		return t.Precision >= 0 && t.Precision <= 6
	default:
		return t.Precision == 0 && t.Scale == 0
	}
}

// MarshalText stores the type by its SQL name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// Types lists the types of fields.
func Types(fields []Field) []Type {
	types := make([]Type, len(fields))
	for i, field := range fields {
		types[i] = field.Type
	}
	return types
}
