package paimon

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Text bounds are cut to as many characters as Java keeps.
const (
	valueBoundChars = 16
	keyBoundChars   = 128
	// A prefix of this length shows whether a value is longer than any bound.
	boundPrefixBytes = keyBoundChars*utf8.UTFMax + 1
)

// extremes gathers the least and greatest of a column's values, in the order of row.Compare.
type extremes struct {
	// values is empty until a value is seen, and then has the least and the greatest. Long ones
	// are kept as prefixes, which sort in the same order.
	values row.Vector
	// spare is the memory for the next values.
	spare row.Vector
	nulls int64
}

func newExtremes(t row.Type) extremes {
	return extremes{values: row.Vector{Type: t}, spare: row.Vector{Type: t}}
}

func (e *extremes) reset() {
	e.values.Truncate(0)
	e.nulls = 0
}

func (e *extremes) add(v *row.Vector) {
	nulls := 0
	for _, state := range v.States {
		if state != row.Present {
			nulls++
		}
	}
	e.nulls += int64(nulls)
	if nulls < v.Len() {
		least, greatest := findExtremes(v)
		e.widen(v, least, greatest)
	}
}

func (e *extremes) merge(other *extremes) {
	e.nulls += other.nulls
	if other.values.Len() > 0 {
		e.widen(&other.values, 0, 1)
	}
}

// findExtremes needs at least one present entry.
func findExtremes(v *row.Vector) (least, greatest int) {
	start, end := slices.Index(v.States, row.Present), v.Len()
	least, greatest = start, start
	switch v.Type.Kind {
	case row.String, row.Bytes:
		low, high := v.Bytes(start), v.Bytes(start)
		for i := start + 1; i < end; i++ {
			switch value := v.Bytes(i); {
			case v.States[i] != row.Present:
			case bytes.Compare(value, high) > 0:
				greatest, high = i, value
			case bytes.Compare(value, low) < 0:
				least, low = i, value
			}
		}
	case row.Float, row.Double, row.Decimal:
		for i := start + 1; i < end; i++ {
			switch {
			case v.States[i] != row.Present:
			case row.Compare(v, i, v, greatest) > 0:
				greatest = i
			case row.Compare(v, i, v, least) < 0:
				least = i
			}
		}
	default:
		low, high := v.Ints[start], v.Ints[start]
		for i := start + 1; i < end; i++ {
			switch value := v.Ints[i]; {
			case v.States[i] != row.Present:
			case value > high:
				greatest, high = i, value
			case value < low:
				least, low = i, value
			}
		}
	}
	return least, greatest
}

func (e *extremes) widen(v *row.Vector, least, greatest int) {
	first := e.values.Len() == 0
	e.spare.Truncate(0)
	if first || row.Compare(v, least, &e.values, 0) < 0 {
		appendPrefix(&e.spare, v, least)
	} else {
		appendPrefix(&e.spare, &e.values, 0)
	}
	if first || row.Compare(v, greatest, &e.values, 1) > 0 {
		appendPrefix(&e.spare, v, greatest)
	} else {
		appendPrefix(&e.spare, &e.values, 1)
	}
	e.values, e.spare = e.spare, e.values
}

func appendPrefix(to, from *row.Vector, i int) {
	if to.Type.Variable() {
		value := from.Bytes(i)
		to.AppendBytes(value[:min(len(value), boundPrefixBytes)])
	} else {
		to.AppendInt(from.Ints[i])
	}
}

// bounds returns a lower and an upper bound that hold for every reader, or false if there is
// no such pair. Text is cut to the given number of characters.
func (e *extremes) bounds(chars int) (row.Vector, bool) {
	bounds := row.Vector{Type: e.values.Type}
	if e.values.Len() == 0 {
		return bounds, false
	}
	switch bounds.Type.Kind {
	case row.Float, row.Double:
		return floatBounds(&e.values)
	case row.String:
		low, _ := cutText(e.values.Bytes(0), chars)
		high, cut := cutText(e.values.Bytes(1), chars)
		if !utf8.Valid(low) || !utf8.Valid(high) {
			return bounds, false
		}
		if cut {
			if high = textAbove(high); high == nil {
				return bounds, false
			}
		}
		bounds.AppendBytes(low)
		bounds.AppendBytes(high)
		return bounds, true
	case row.Bytes:
		// Java's predicates compare byte strings as signed, though its files sort them unsigned.
		return bounds, false
	default:
		return e.values, true
	}
}

// floatBounds gives none beside a NaN and takes in both zeros, since readers differ on their order.
func floatBounds(values *row.Vector) (row.Vector, bool) {
	bounds := row.Vector{Type: values.Type}
	for i, bits := range values.Ints {
		value, negativeZero := math.Float64frombits(uint64(bits)), int64(math.MinInt64)
		if values.Type.Kind == row.Float {
			value, negativeZero = float64(math.Float32frombits(uint32(bits))), 1<<31
		}
		switch {
		case math.IsNaN(value):
			return bounds, false
		case value == 0 && i == 0:
			bits = negativeZero
		case value == 0:
			bits = 0
		}
		bounds.AppendInt(bits)
	}
	return bounds, true
}

// unsignedBounds cuts the least and greatest of some byte strings to bounds in Parquet's order.
func unsignedBounds(values *row.Vector) (row.Vector, bool) {
	bounds, low, high := row.Vector{Type: values.Type}, values.Bytes(0), values.Bytes(1)
	bounds.AppendBytes(low[:min(len(low), keyBoundChars)])
	if len(high) <= keyBoundChars {
		bounds.AppendBytes(high)
		return bounds, true
	}
	for last := keyBoundChars - 1; last >= 0; last-- {
		if high[last] < math.MaxUint8 {
			bounds.AppendBytes(append(high[:last:last], high[last]+1))
			return bounds, true
		}
	}
	return bounds, false
}

func cutText(text []byte, chars int) (_ []byte, cut bool) {
	end := 0
	for ; chars > 0 && end < len(text); chars-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end], end < len(text)
}

// textAbove returns valid UTF-8 that is above all text with the prefix, or nil if there is none.
func textAbove(prefix []byte) []byte {
	const beforeSurrogates, afterSurrogates = 0xd7ff, 0xe000
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		switch last {
		case utf8.MaxRune:
		case beforeSurrogates:
			return utf8.AppendRune(bytes.Clone(prefix), afterSurrogates)
		default:
			return utf8.AppendRune(bytes.Clone(prefix), last+1)
		}
	}
	return nil
}

// manifestStats describes the columns as a manifest does.
func manifestStats(columns []*extremes, chars int) Stats {
	var (
		stats Stats
		rows  row.Batch
		all   []int
	)
	for c, column := range columns {
		bounds, ok := column.bounds(chars)
		if !ok {
			bounds = row.Vector{Type: bounds.Type}
			bounds.AppendAbsent(row.Null)
			bounds.AppendAbsent(row.Null)
		}
		rows.Columns, all = append(rows.Columns, bounds), append(all, c)
		nulls := new(column.nulls)
		if bounds.Type.Kind == row.Array {
			nulls = nil // unknown, as Java leaves it
		}
		stats.NullCounts = append(stats.NullCounts, nulls)
	}
	stats.Min, stats.Max = SerializeRow(&rows, all, 0), SerializeRow(&rows, all, 1)
	return stats
}
