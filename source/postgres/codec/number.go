package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// The NaNs that Java writes. Go's own has other bits.
const (
	floatNaN  = 0x7fc00000
	doubleNaN = 0x7ff8000000000000
)

func appendInteger(to *row.Vector, text []byte, size int) error {
	value, err := strconv.ParseInt(string(text), 10, size)
	if err != nil {
		return errMalformed
	}
	to.AppendInt(value)
	return nil
}

func appendFloat(to *row.Vector, text []byte, size int, key bool) error {
	value, err := strconv.ParseFloat(string(text), size)
	switch {
	case err != nil:
		return errMalformed
	case key && math.IsNaN(value):
		return errNaNKey
	case key && value == 0:
		// To the server, -0.0 is the same key.
		to.AppendInt(0)
	case math.IsNaN(value) && size == 32:
		to.AppendInt(floatNaN)
	case math.IsNaN(value):
		to.AppendInt(doubleNaN)
	case size == 32:
		to.AppendInt(int64(math.Float32bits(float32(value))))
	default:
		to.AppendInt(int64(math.Float64bits(value)))
	}
	return nil
}

// appendDecimal never rounds: digits that the type has no room for are an error.
func appendDecimal(to *row.Vector, text []byte, t row.Type) (losses, error) {
	if string(text) == "NaN" {
		to.AppendAbsent(row.Null)
		return lostNaN, nil
	}
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(whole) == 0 {
		return 0, errMalformed
	}
	if whole[0] == '0' {
		whole = whole[1:]
	}
	if len(fraction) > t.Scale {
		fraction = bytes.TrimRight(fraction, "0")
	}
	var value uint128
	if len(whole) > t.Precision-t.Scale || len(fraction) > t.Scale || !value.pushDigits(whole) || !value.pushDigits(fraction) {
		return 0, errMalformed
	}
	for range t.Scale - len(fraction) {
		value.push(0)
	}
	if negative {
		value.negate()
	}
	if t.Variable() {
		to.Data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to.Data, value.high), value.low)
		to.EndBytes()
	} else {
		to.AppendInt(int64(value.low))
	}
	return 0, nil
}

type uint128 struct{ high, low uint64 }

func (u *uint128) pushDigits(text []byte) bool {
	for _, digit := range text {
		if digit -= '0'; digit > 9 {
			return false
		}
		u.push(digit)
	}
	return true
}

func (u *uint128) push(digit byte) {
	overflow, low := bits.Mul64(u.low, 10)
	low, carry := bits.Add64(low, uint64(digit), 0)
	u.high, u.low = u.high*10+overflow+carry, low
}

func (u *uint128) negate() {
	low, borrow := bits.Sub64(0, u.low, 0)
	u.high, u.low = -u.high-borrow, low
}
