package row

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

const signBit = 1 << 63

// Compare orders two present values of one type: numbers and times by value, -0.0
// before 0.0, text and bytes by unsigned bytes. Arrays have no order.
func Compare(a *Vector, i int, b *Vector, j int) int {
	switch {
	case a.Type.Kind == String || a.Type.Kind == Bytes:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	case a.Type.Variable():
		x, y := a.Bytes(i), b.Bytes(j)
		return cmp.Or(cmp.Compare(int8(x[0]), int8(y[0])), bytes.Compare(x[1:], y[1:]))
	default:
		return cmp.Compare(a.Prefix(i), b.Prefix(j))
	}
}

// CompareKeys orders two rows of one table by the given columns.
func CompareKeys(columns []int, a *Batch, i int, b *Batch, j int) int {
	for _, c := range columns {
		if order := Compare(&a.Columns[c], i, &b.Columns[c], j); order != 0 {
			return order
		}
	}
	return 0
}

// Prefix maps entry i to a number that never contradicts Compare. Unless the type is
// Variable, equal prefixes mean equal values.
func (v *Vector) Prefix(i int) uint64 {
	switch v.Type.Kind {
	case Float:
		return orderedFloat(uint64(v.Ints[i]) << 32)
	case Double:
		return orderedFloat(uint64(v.Ints[i]))
	case String, Bytes:
		var first [8]byte
		copy(first[:], v.Bytes(i))
		return binary.BigEndian.Uint64(first[:])
	default:
		if v.Type.Variable() {
			return widePrefix(v.Bytes(i))
		}
		return uint64(v.Ints[i]) ^ signBit
	}
}

func orderedFloat(bits uint64) uint64 {
	if bits&signBit != 0 {
		return ^bits
	}
	return bits | signBit
}

// widePrefix saturates to 64 bits, since most wide keys are small numbers.
func widePrefix(value []byte) uint64 {
	high, low := int64(binary.BigEndian.Uint64(value)), binary.BigEndian.Uint64(value[8:])
	switch {
	case high == int64(low)>>63:
		return low ^ signBit
	case high < 0:
		return 0
	default:
		return 1<<64 - 1
	}
}
