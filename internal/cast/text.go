package cast

import (
	"encoding/base64"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/jsontext"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

const secondsPerDay = 24 * 60 * 60

// AppendText writes entry i, which is present, in the form that table.Rows.AppendText documents.
func AppendText(out []byte, v *row.Vector, i int) []byte {
	switch v.Type.Kind {
	case row.Boolean:
		return strconv.AppendBool(out, v.Ints[i] != 0)
	case row.Float:
		return appendFloat(out, float64(math.Float32frombits(uint32(v.Ints[i]))), 32)
	case row.Double:
		return appendFloat(out, math.Float64frombits(uint64(v.Ints[i])), 64)
	case row.Decimal:
		return appendDecimal(out, v, i)
	case row.Date:
		return Time(v, i).AppendFormat(out, time.DateOnly)
	case row.Time:
		return Time(v, i).AppendFormat(out, withFraction("15:04:05.000", v.Type.Precision, 3))
	case row.Timestamp, row.ZonedTimestamp:
		out = Time(v, i).AppendFormat(out, withFraction("2006-01-02T15:04:05.000000", v.Type.Precision, 6))
		if v.Type.Kind == row.ZonedTimestamp {
			out = append(out, 'Z')
		}
		return out
	case row.String:
		return append(out, v.Bytes(i)...)
	case row.Bytes:
		return base64.StdEncoding.AppendEncode(out, v.Bytes(i))
	case row.Array:
		return appendArray(out, Elements(v, i))
	default:
		return strconv.AppendInt(out, v.Ints[i], 10)
	}
}

func appendArray(out []byte, elements row.Vector) []byte {
	var text []byte
	out = append(out, '[')
	for i, state := range elements.States {
		if i > 0 {
			out = append(out, ',')
		}
		if state != row.Present {
			out = append(out, "null"...)
			continue
		}
		text = AppendText(text[:0], &elements, i)
		out = jsontext.AppendValue(out, elements.Type.Kind, text)
	}
	return append(out, ']')
}

// Elements unpacks entry i of an array type.
func Elements(v *row.Vector, i int) row.Vector {
	elements := row.Vector{Type: v.Type.Element()}
	v.UnpackArray(i, &elements)
	return elements
}

// Time gives entry i of a date or time type, in UTC.
func Time(v *row.Vector, i int) time.Time {
	switch v.Type.Kind {
	case row.Date:
		return time.Unix(v.Ints[i]*secondsPerDay, 0).UTC()
	case row.Time:
		return time.UnixMilli(v.Ints[i]).UTC()
	default:
		return time.UnixMicro(v.Ints[i]).UTC()
	}
}

// withFraction shortens a layout that ends in layoutDigits fraction digits.
func withFraction(layout string, digits, layoutDigits int) string {
	if digits == 0 {
		return layout[:len(layout)-layoutDigits-len(".")]
	}
	return layout[:len(layout)-layoutDigits+digits]
}

func appendFloat(out []byte, value float64, bits int) []byte {
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return append(out, "Infinity"...)
	case math.IsInf(value, -1):
		return append(out, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(out, value, 'e', -1, bits)
	default:
		return strconv.AppendFloat(out, value, 'f', -1, bits)
	}
}

var wideModulus = new(big.Int).Lsh(big.NewInt(1), 8*row.WideDecimalSize)

func appendDecimal(out []byte, v *row.Vector, i int) []byte {
	firstDigit := len(out)
	if v.Type.Variable() {
		var unscaled big.Int
		if unscaled.SetBytes(v.Bytes(i)); int8(v.Bytes(i)[0]) < 0 {
			unscaled.Sub(&unscaled, wideModulus)
		}
		out = unscaled.Append(out, 10)
	} else {
		out = strconv.AppendInt(out, v.Ints[i], 10)
	}
	if v.Type.Scale == 0 {
		return out
	}
	if out[firstDigit] == '-' {
		firstDigit++
	}
	for len(out)-firstDigit <= v.Type.Scale {
		out = slices.Insert(out, firstDigit, '0')
	}
	return slices.Insert(out, len(out)-v.Type.Scale, '.')
}
