package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

var (
	errTruncated = errors.New("the row ends too soon")
	errMalformed = errors.New("the value is malformed")
)

// A lossError says that a stand-in was appended for a value that could not be kept.
type lossError struct {
	found   string
	standIn string
	// keyFix is what to do if the value is in a key.
	keyFix string
}

func (l *lossError) Error() string { return l.found + " becomes " + l.standIn }

var (
	errInvalidDate = &lossError{"a zero or invalid date", "NULL", "give those rows real dates"}
	errNotBoolean  = &lossError{
		"a TINYINT(1) other than 0 or 1", "true", "set source.treat-tinyint1-as-boolean.enabled to false",
	}
	errNotUnicode = &lossError{
		"a character that Unicode lacks", "a replacement character", "correct those rows, or make the column VARBINARY",
	}
)

// field is a column made ready for decoding. Its append methods are shared by both
// decoders, which is what keeps copied and streamed values alike.
type field struct {
	Column
	name    string
	key     bool
	convert converter
}

// settle reports a loss and returns nil if the row may be kept. Any other error gets its place.
func (d *Definition) settle(f *field, err error, onLoss source.LossFunc) error {
	loss, lost := errors.AsType[*lossError](err)
	switch {
	case !lost:
		return fmt.Errorf("column %s of %s: %w", f.name, d.id, err)
	case f.key:
		return fmt.Errorf("key column %s of %s holds %s, which would become %s and could merge rows; %s",
			f.name, d.id, loss.found, loss.standIn, loss.keyFix)
	case onLoss != nil:
		onLoss(d.id, f.name, loss.Error())
	}
	return nil
}

// appendInteger takes a little-endian integer of any width.
func (f *field) appendInteger(to *row.Vector, cell []byte) error {
	value := littleEndian(cell)
	if !f.Unsigned {
		spareBits := 64 - 8*len(cell)
		value = uint64(int64(value<<spareBits) >> spareBits)
	}
	switch {
	case f.Boolean && value > 1:
		to.AppendInt(1)
		return errNotBoolean
	case f.Unsigned && f.Size == 8:
		uint128{low: value}.appendTo(to)
	default:
		to.AppendInt(int64(value))
	}
	return nil
}

// appendFloat takes a FLOAT or a DOUBLE. In a key, -0.0 is 0.0, as it is to the server.
func (f *field) appendFloat(to *row.Vector, cell []byte) {
	bits := littleEndian(cell)
	if (f.key || f.NoNegativeZero) && bits == 1<<(8*len(cell)-1) {
		bits = 0
	}
	to.AppendInt(int64(bits))
}

func (f *field) appendBits(to *row.Vector, cell []byte) error {
	switch {
	case len(cell) != (f.Size+7)/8:
		return errMalformed
	case f.Size == 1:
		to.AppendInt(int64(cell[0] & 1))
	default:
		to.AppendBytes(cell)
	}
	return nil
}

// appendText takes text in the column's charset, or bytes.
func (f *field) appendText(to *row.Vector, cell []byte) error {
	var exact bool
	to.Data, exact = f.convert(to.Data, cell)
	to.EndBytes()
	if !exact {
		return errNotUnicode
	}
	return nil
}

func littleEndian(data []byte) (value uint64) {
	switch len(data) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 8:
		return binary.LittleEndian.Uint64(data)
	}
	for i, b := range data {
		value |= uint64(b) << (8 * i)
	}
	return value
}

func bigEndian(data []byte) (value uint64) {
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}

func bitIsSet(bitmap []byte, i int) bool { return bitmap[i>>3]&(1<<(i&7)) != 0 }

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// appendDigits writes value with leading zeros, in exactly width digits.
func appendDigits(to []byte, value uint64, width int) []byte {
	start := len(to)
	to = append(to, "000000000"[:width]...)
	for i := len(to) - 1; i >= start; i-- {
		to[i] += byte(value % 10)
		value /= 10
	}
	return to
}
