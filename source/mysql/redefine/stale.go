package redefine

import (
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/ddl"
)

// isStale reports whether a column's values in the existing rows may be other than they were,
// or for a new column other than NULL.
func (d *draft) isStale(at place, now *codec.Column) bool {
	written := at.definition
	if at.origin < 0 {
		return now.NotNull || now.Generated || written.HasDefault || codec.PlaceOf(d.Defaulted, at.name) >= 0
	}
	was := &d.wasNative.Columns[at.origin]
	// The catalog prints an expression in its own words, so a repeated one cannot be told from a changed one.
	if written != nil && (now.Generated || was.Generated || written.Compressed && now.Kind == codec.Blob) {
		return true
	}
	if written == nil && was.Collation == now.Collation {
		return false
	}
	// NULLs are replaced unless they fail the statement, and for a counter zeros too.
	refusesNulls := d.Session.SQLMode&ddl.ModesStrict != 0 && strings.EqualFold(d.native.Engine, "InnoDB") &&
		now.Kind != codec.Timestamp && !now.AutoIncrement
	return now.NotNull && !was.NotNull && !refusesNulls || now.AutoIncrement && !was.AutoIncrement || !d.keepsValues(was, now)
}

func (d *draft) keepsValues(was, now *codec.Column) bool {
	switch was.Kind {
	case codec.Integer:
		return keepsIntegers(was, now)
	case codec.Decimal:
		return keepsDecimals(was, now)
	case codec.Float, codec.Double:
		same := now.Kind == was.Kind && now.Size == was.Size && now.Scale == was.Scale
		unrounded := (now.Kind == was.Kind || now.Kind == codec.Double) && now.Size == 0
		return (same || unrounded) && (was.Unsigned || !now.Unsigned)
	case codec.Char, codec.Varchar, codec.Blob:
		return d.keepsText(was, now)
	case codec.Enum, codec.Set:
		return d.keepsLabels(was, now)
	case codec.DateTime:
		return now.Kind == was.Kind && now.Scale >= was.Scale
	case codec.Timestamp:
		// MySQL converts by way of local time, in which an hour comes twice when the clocks go back.
		return now.Kind == was.Kind && (now.Scale == was.Scale || now.Scale > was.Scale && (d.Session.MariaDB || isFixed(d.Session.TimeZone)))
	case codec.Geometry: // a value of another shape than the new one is an error only to a strict server
		return now.Kind == was.Kind && d.Session.SQLMode&ddl.ModesStrict != 0
	case codec.Vector:
		return false
	default:
		return now.Kind == was.Kind && now.Size == was.Size && now.Scale == was.Scale
	}
}

func isFixed(zone string) bool {
	return zone == "" || zone == "UTC" || zone[0] == '+' || zone[0] == '-'
}

// integerDigits is how many digits an integer of each size may have, signed and unsigned.
var integerDigits = map[int][2]int{1: {3, 3}, 2: {5, 5}, 3: {7, 8}, 4: {10, 10}, 8: {19, 20}}

func keepsIntegers(was, now *codec.Column) bool {
	switch {
	case was.Boolean != now.Boolean, now.Unsigned && !was.Unsigned:
		return false
	case now.Kind == codec.Integer:
		return now.Size > was.Size || now.Size == was.Size && now.Unsigned == was.Unsigned
	case was.Unsigned:
		return now.Type().Kind == row.Decimal && now.Size-now.Scale >= integerDigits[was.Size][1]
	default:
		return now.Type().Kind == row.Decimal && now.Size-now.Scale >= integerDigits[was.Size][0]
	}
}

func keepsDecimals(was, now *codec.Column) bool {
	fits := now.Kind == codec.Decimal && now.Scale >= was.Scale && now.Size-now.Scale >= was.Size-was.Scale && (was.Unsigned || !now.Unsigned)
	if now.Type().Kind != row.String {
		return fits
	}
	// So many digits are mirrored as text, in which every zero counts.
	return fits && was.Type().Kind == row.String && now.Scale == was.Scale && now.Zerofill == was.Zerofill && (!now.Zerofill || now.Size == was.Size)
}

func (d *draft) keepsText(was, now *codec.Column) bool {
	if now.Charset != was.Charset {
		return false
	}
	characters, bytes := was.Size, was.Size*codec.MaxCharBytes(was.Charset)
	if was.Kind == codec.Blob {
		characters, bytes = blobBytes(was.Size), blobBytes(was.Size)
	}
	binary := was.Charset == codec.BinaryCharset
	if was.Kind == codec.Char && now.Kind != codec.Char && !binary && d.Session.SQLMode&ddl.ModePadChar != 0 {
		return false
	}
	switch now.Kind {
	case codec.Char: // which drops trailing spaces, or as BINARY adds zeros
		return was.Kind == codec.Char && (now.Size == was.Size || now.Size > was.Size && !binary)
	case codec.Varchar:
		return now.Size >= characters
	case codec.Blob:
		return blobBytes(now.Size) >= bytes
	default:
		return false
	}
}

// keepsLabels allows for a server that copies the rows, and then looks each value up by its text.
func (d *draft) keepsLabels(was, now *codec.Column) bool {
	if now.Kind != was.Kind || now.Charset != was.Charset || len(was.UnknownLabels) > 0 ||
		len(now.Labels) < len(was.Labels) || !slices.Equal(now.Labels[:len(was.Labels)], was.Labels) {
		return false
	}
	if now.Collation == was.Collation && len(now.Labels) == len(was.Labels) {
		return true
	}
	if now.Collation != was.Collation || now.Kind == codec.Set && slices.Contains(now.Labels, "") {
		return false
	}
	// Only a strict server refuses labels that its collation takes for the same.
	distinct := map[string]bool{}
	for _, label := range now.Labels {
		distinct[strings.ToLower(label)] = true
	}
	return len(distinct) == len(now.Labels) && (isPlain(now.Labels...) || d.Session.SQLMode&ddl.ModesStrict != 0)
}

// recomputeGenerated marks the generated columns that may come out differently now. Even a
// widening shows in an expression, as in the text of a DECIMAL, and a server that copies
// the rows computes them anew with the settings of the altering session.
func (d *draft) recomputeGenerated() {
	const modesOfExpressions = ddl.ModePadChar | ddl.ModeNoUnsignedSubtraction | ddl.ModesOfFractions
	isTemporal := func(i int) bool {
		kind := d.native.Columns[i].Kind
		return kind == codec.Timestamp || kind == codec.DateTime || kind == codec.Date || kind == codec.Time
	}
	changed := func(i int) bool { return d.stale[i] || d.redefined[i] }
	for more := true; more; {
		more = false
		for i, column := range d.native.Columns {
			if !column.Generated || d.stale[i] {
				continue
			}
			byZone := d.Session.TimeZone != "" && (isTemporal(i) || slices.ContainsFunc(column.Inputs, isTemporal))
			if byZone || d.Converts || d.Session.SQLMode&modesOfExpressions != 0 || slices.ContainsFunc(column.Inputs, changed) {
				d.stale[i], more = true, true
			}
		}
	}
}
