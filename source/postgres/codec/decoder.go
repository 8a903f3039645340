package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

var (
	errMalformed = errors.New("the server's text is no value of the column's type; if the type has just changed, the next copy mends this")
	errNotUTF8   = errors.New("a value is not valid UTF-8; correct those rows, or make the column bytea")
	errNaNKey    = errors.New("it is in the key and holds NaN, which Paimon's readers order differently; change that row's key")
)

// ErrUnknownLabel marks a value outside those given to Restrict.
var ErrUnknownLabel = errors.New("a value is none of its enum's known labels")

// Decoder turns the values of one table into typed ones. It belongs to one goroutine.
type Decoder struct {
	table  source.TableID
	fields []field
	onLoss source.LossFunc
	// elements and unescaped are scratch space for arrays.
	elements  row.Vector
	unescaped []byte
}

type field struct {
	name string
	// base is the type of the values or, if there is a delimiter, of their elements.
	base      row.Type
	delimiter byte
	key       bool
	// exact says that the last value was kept as it is.
	exact bool
	// labels, unless nil, has the only texts allowed.
	labels map[string]bool
}

// NewDecoder takes a table and what Parse returned for it. onLoss may be nil.
func NewDecoder(table *source.Table, native *Native, onLoss source.LossFunc) *Decoder {
	d := &Decoder{table: table.ID, fields: make([]field, len(native.Columns)), onLoss: onLoss}
	for i, column := range native.Columns {
		d.fields[i] = field{name: table.Fields[i].Name, base: column.baseType(), delimiter: column.Delimiter}
	}
	for _, i := range table.Key {
		d.fields[i].key = true
	}
	return d
}

// Restrict makes a column of an enum, or of an array of one, take only these labels.
func (d *Decoder) Restrict(column int, labels []string) {
	allowed := make(map[string]bool, len(labels))
	for _, label := range labels {
		allowed[label] = true
	}
	d.fields[column].labels = allowed
}

// Append adds one value that is not NULL, given in the server's text form, to a vector of
// the column's type. It keeps no reference to text.
func (d *Decoder) Append(column int, text []byte, into *row.Vector) error {
	if column < 0 || column >= len(d.fields) {
		return fmt.Errorf("a row of %s has more than its %d columns; resync the table", d.table, len(d.fields))
	}
	f, before := &d.fields[column], into.Len()
	var lost losses
	var err error
	if f.delimiter == 0 {
		lost, err = f.appendScalar(into, text)
	} else {
		lost, err = d.appendArray(f, into, text)
		d.releaseScratch()
	}
	// A key's -0 is stored as 0.
	f.exact = lost == 0 && (!f.key || string(text) != "-0")
	if err == nil && lost != 0 {
		err = d.report(f, lost)
	}
	if err != nil {
		into.Truncate(before)
		return fmt.Errorf("column %s of %s: %w", f.name, d.table, err)
	}
	return nil
}

// Exact reports whether Column.Text gives back the value that was last appended for a column.
func (d *Decoder) Exact(column int) bool { return d.fields[column].exact }

func (d *Decoder) report(f *field, lost losses) error {
	for ; lost != 0; lost &= lost - 1 {
		cause := lossCauses[bits.TrailingZeros8(uint8(lost))]
		if f.key {
			return fmt.Errorf("%s, which in a key could merge rows; change the key of those rows", cause)
		}
		if d.onLoss != nil {
			d.onLoss(d.table, f.name, cause)
		}
	}
	return nil
}

func (f *field) appendScalar(to *row.Vector, text []byte) (losses, error) {
	switch f.base.Kind {
	case row.Boolean:
		return 0, appendBoolean(to, text)
	case row.SmallInt:
		return 0, appendInteger(to, text, 16)
	case row.Int:
		return 0, appendInteger(to, text, 32)
	case row.BigInt:
		return 0, appendInteger(to, text, 64)
	case row.Float:
		return 0, appendFloat(to, text, 32, f.key)
	case row.Double:
		return 0, appendFloat(to, text, 64, f.key)
	case row.Decimal:
		return appendDecimal(to, text, f.base)
	case row.Date, row.Timestamp, row.ZonedTimestamp:
		return appendMoment(to, text, f.base)
	case row.Bytes:
		return 0, appendBytea(to, text)
	default:
		// The server checks its text, but before version 15 it prints a "char" as the raw byte.
		if !utf8.Valid(text) {
			return 0, errNotUTF8
		}
		if f.labels != nil && !f.labels[string(text)] {
			return 0, ErrUnknownLabel
		}
		to.AppendBytes(text)
		return 0, nil
	}
}

func appendBoolean(to *row.Vector, text []byte) error {
	switch string(text) {
	case "t":
		to.AppendInt(1)
	case "f":
		to.AppendInt(0)
	default:
		return errMalformed
	}
	return nil
}

func appendBytea(to *row.Vector, text []byte) error {
	digits, isHex := bytes.CutPrefix(text, []byte(`\x`))
	if !isHex {
		return errMalformed
	}
	data, err := hex.AppendDecode(to.Data, digits)
	if err != nil {
		return errMalformed
	}
	to.Data = data
	to.EndBytes()
	return nil
}
