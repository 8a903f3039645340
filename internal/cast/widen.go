// Package cast gives a value in another type, or as text.
//
// Invariants:
//   - A value is never rounded, cut or wrapped: one that the new type cannot hold becomes NULL.
//   - Widens holds only where Paimon's own readers cast alike, and it is transitive, since they
//     cast from a file's type straight to the latest.
package cast

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

const microsPerDay = secondsPerDay * 1_000_000

// integerDigits is 0 for other kinds.
var integerDigits = map[row.Kind]int{row.TinyInt: 3, row.SmallInt: 5, row.Int: 10, row.BigInt: 19}

// Widens reports whether data files of one type can be read as the other, with every value kept.
func Widens(from, to row.Type) bool {
	digits := integerDigits[from.Kind]
	switch {
	case from == to:
		return true
	case digits > 0:
		return integerDigits[to.Kind] > digits || to.Kind == row.Double && from.Kind != row.BigInt ||
			to.Kind == row.Decimal && to.Precision-to.Scale >= digits
	case from.Kind == row.Decimal:
		return to.Kind == row.Decimal && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case from.Kind == row.Timestamp, from.Kind == row.ZonedTimestamp:
		return to.Kind == from.Kind && to.Precision >= from.Precision
	default:
		return from.Kind == row.Float && to.Kind == row.Double || from.Kind == row.Date && to.Kind == row.Timestamp
	}
}

// Append adds every entry of from to into, in into's type.
func Append(into, from *row.Vector) {
	widens := Widens(from.Type, into.Type)
	var text []byte
	for i, state := range from.States {
		switch {
		case state != row.Present:
			into.AppendAbsent(state)
		case from.Type == into.Type:
			into.AppendFrom(from, i)
		case !widens:
			text = convert(into, from, i, text[:0])
		case into.Type.Kind == row.Decimal:
			widenDecimal(into, from, i)
		default:
			into.AppendInt(widenInt(from.Ints[i], from.Type.Kind, into.Type.Kind))
		}
	}
}

func widenInt(value int64, from, to row.Kind) int64 {
	switch {
	case from == row.Float:
		return int64(math.Float64bits(float64(math.Float32frombits(uint32(value)))))
	case to == row.Double:
		return int64(math.Float64bits(float64(value)))
	case from == row.Date:
		return value * microsPerDay
	default:
		return value
	}
}

// widenDecimal multiplies in two's complement, where the sign needs no care.
func widenDecimal(into, from *row.Vector, i int) {
	var high, low uint64
	if from.Type.Variable() {
		high, low = binary.BigEndian.Uint64(from.Bytes(i)), binary.BigEndian.Uint64(from.Bytes(i)[8:])
	} else {
		high, low = uint64(from.Ints[i]>>63), uint64(from.Ints[i])
	}
	for range into.Type.Scale - from.Type.Scale {
		var carry uint64
		carry, low = bits.Mul64(low, 10)
		high = high*10 + carry
	}
	if !into.Type.Variable() {
		into.AppendInt(int64(low))
		return
	}
	into.Data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(into.Data, high), low)
	into.EndBytes()
}
