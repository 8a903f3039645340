package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// A packed decimal is big-endian groups of nine digits in four bytes, counted outwards from
// the point, with a shorter group at either end. Its first bit is set if it is not
// negative, and a negative number has every bit inverted.
const (
	groupDigits = 9
	// maxDecimalText has room for a sign, a point and the zero before it.
	maxDecimalText = maxDecimalDigits + 3
)

var groupBytes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

func packedDecimalSize(precision, scale int) int {
	size := func(digits int) int { return digits/groupDigits*4 + groupBytes[digits%groupDigits] }
	return size(precision-scale) + size(scale)
}

// appendDecimalText writes a packed decimal as the server prints it.
func appendDecimalText(to, packed []byte, precision, scale int) ([]byte, error) {
	if precision < 1 || scale > precision || len(packed) != packedDecimalSize(precision, scale) {
		return to, errMalformed
	}
	negative := packed[0]&0x80 == 0
	if negative {
		to = append(to, '-')
	}
	start, whole := len(to), precision-scale
	to = append(to, '0')
	for done := 0; done < precision; {
		digits := min(groupDigits, precision-done)
		if done == 0 && whole > 0 {
			digits = (whole-1)%groupDigits + 1
		}
		if done == whole {
			to = append(to, '.')
		}
		size := groupBytes[digits]
		group := bigEndian(packed[:size])
		if done == 0 {
			group ^= 1 << (8*size - 1)
		}
		if negative {
			group ^= 1<<(8*size) - 1
		}
		if group >= powersOfTen[digits] {
			return to, errMalformed
		}
		to, packed, done = appendDigits(to, group, digits), packed[size:], done+digits
	}
	zeros := 0
	for zeros < whole && to[start+zeros] == '0' {
		zeros++
	}
	return append(to[:start], to[start+zeros:]...), nil
}

func (f *field) appendPackedDecimal(to *row.Vector, packed []byte) error {
	var buffer [maxDecimalText]byte
	text, err := appendDecimalText(buffer[:0], packed, f.Size, f.Scale)
	if err != nil {
		return err
	}
	return f.appendDecimal(to, text)
}

// appendDecimal takes the server's text, which has exactly the column's scale.
func (f *field) appendDecimal(to *row.Vector, text []byte) error {
	if f.Size > row.MaxPrecision {
		return f.appendWideDecimal(to, text)
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	point := len(digits)
	if f.Scale > 0 {
		point -= f.Scale + 1
		if point < 0 || digits[point] != '.' {
			return errMalformed
		}
	}
	if point > max(f.Size-f.Scale, 1) {
		return errMalformed
	}
	var value uint128
	for i, digit := range digits {
		if i == point {
			continue
		}
		if digit -= '0'; digit > 9 {
			return errMalformed
		}
		value = value.withDigit(digit)
	}
	if negative {
		value = value.negated()
	}
	if f.Size <= row.MaxCompactPrecision {
		to.AppendInt(int64(value.low))
	} else {
		value.appendTo(to)
	}
	return nil
}

func (f *field) appendWideDecimal(to *row.Vector, text []byte) error {
	if f.Zerofill {
		for range f.Size + min(f.Scale, 1) - len(text) {
			to.Data = append(to.Data, '0')
		}
	}
	return f.appendText(to, text)
}

type uint128 struct{ high, low uint64 }

func (u uint128) withDigit(digit byte) uint128 {
	overflow, low := bits.Mul64(u.low, 10)
	low, carry := bits.Add64(low, uint64(digit), 0)
	return uint128{u.high*10 + overflow + carry, low}
}

func (u uint128) negated() uint128 {
	low, borrow := bits.Sub64(0, u.low, 0)
	return uint128{-u.high - borrow, low}
}

func (u uint128) appendTo(to *row.Vector) {
	to.Data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to.Data, u.high), u.low)
	to.EndBytes()
}
