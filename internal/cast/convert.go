package cast

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// number bounds the exponent, so that no text costs more than its length.
var number = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$`)

var integerBits = map[row.Kind]int{row.TinyInt: 8, row.SmallInt: 16, row.Int: 32, row.BigInt: 64}

// convert adds entry i by way of its text, or NULL. It returns the scratch space.
func convert(into, from *row.Vector, i int, text []byte) []byte {
	switch kind := into.Type.Kind; {
	case from.Type.Kind == row.Array && kind == row.Array:
		elements, converted := Elements(from, i), row.Vector{Type: into.Type.Element()}
		Append(&converted, &elements)
		into.AppendArray(&converted)
		return text
	case from.Type.Kind == row.Bytes:
		text = append(text, from.Bytes(i)...)
	case from.Type.Kind == row.Boolean && kind != row.String:
		text = strconv.AppendInt(text, from.Ints[i], 10)
	default:
		text = AppendText(text, from, i)
	}
	if !parse(into, text) {
		into.AppendAbsent(row.Null)
	}
	return text
}

// parse adds the value that text stands for, if the type holds it.
func parse(into *row.Vector, text []byte) bool {
	var value int64
	var fits bool
	switch into.Type.Kind {
	case row.String, row.Bytes:
		if fits = into.Type.Kind == row.Bytes || utf8.Valid(text); fits {
			into.AppendBytes(text)
		}
		return fits
	case row.Decimal:
		return parseDecimal(into, string(text))
	case row.Boolean:
		truth, err := strconv.ParseBool(string(text))
		if fits = err == nil; truth {
			value = 1
		}
	case row.TinyInt, row.SmallInt, row.Int, row.BigInt:
		if whole := parseScaled(string(text), 0); whole != nil {
			var err error
			value, err = strconv.ParseInt(whole.String(), 10, integerBits[into.Type.Kind])
			fits = err == nil
		}
	case row.Float, row.Double:
		value, fits = parseFloat(string(text), into.Type.Kind)
	case row.Date, row.Timestamp, row.ZonedTimestamp:
		value, fits = parseTime(string(text), into.Type)
	}
	if fits {
		into.AppendInt(value)
	}
	return fits
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// parseScaled is the number times ten to the scale, or nil if that is not whole.
func parseScaled(text string, scale int) *big.Int {
	if !number.MatchString(text) {
		return nil
	}
	value, ok := new(big.Rat).SetString(text)
	if !ok || !value.Mul(value, new(big.Rat).SetInt(powerOfTen(scale))).IsInt() {
		return nil
	}
	return value.Num()
}

func parseDecimal(into *row.Vector, text string) bool {
	unscaled := parseScaled(text, into.Type.Scale)
	switch {
	case unscaled == nil || unscaled.CmpAbs(powerOfTen(into.Type.Precision)) >= 0:
		return false
	case into.Type.Variable():
		into.AppendBytes(unscaled.Mod(unscaled, wideModulus).FillBytes(make([]byte, row.WideDecimalSize)))
	default:
		into.AppendInt(unscaled.Int64())
	}
	return true
}

// parseFloat accepts a number that prints again as itself.
func parseFloat(text string, kind row.Kind) (int64, bool) {
	size := 64
	if kind == row.Float {
		size = 32
	}
	value, err := strconv.ParseFloat(text, size)
	if err != nil {
		return 0, false
	}
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		if !number.MatchString(text) {
			return 0, false
		}
		written, _ := new(big.Rat).SetString(text)
		kept, _ := new(big.Rat).SetString(strconv.FormatFloat(value, 'e', -1, size))
		if written.Cmp(kept) != 0 {
			return 0, false
		}
	}
	if kind == row.Float {
		return int64(math.Float32bits(float32(value))), true
	}
	return int64(math.Float64bits(value)), true
}

// parseTime reads a time without a zone as UTC, like the sessions that read the source.
func parseTime(text string, t row.Type) (int64, bool) {
	text = strings.Replace(strings.TrimSuffix(text, "Z"), "T", " ", 1)
	at, err := time.Parse(time.DateTime, text)
	if err != nil {
		at, err = time.Parse(time.DateOnly, text)
	}
	if t.Kind == row.Date {
		return at.Unix() / secondsPerDay, err == nil && at.UnixMicro()%microsPerDay == 0
	}
	return at.UnixMicro(), err == nil && at.Nanosecond()%int(math.Pow10(9-t.Precision)) == 0
}
