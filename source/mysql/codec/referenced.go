package codec

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Image is a row image of a table whose definition is not at hand.
type Image struct {
	formats []cellFormat
	present []byte
	// cells has nil for a column that is NULL or absent.
	cells [][]byte
}

// Split cuts the next image off data, which it goes on referring to.
func (m *Image) Split(tableMapTypes, tableMapMetadata, present, data []byte) (rest []byte, err error) {
	nulls, rest, err := cutNullBitmap(len(tableMapTypes), present, data)
	if err != nil {
		return nil, err
	}
	m.formats, m.present, m.cells = m.formats[:0], present, m.cells[:0]
	logged := 0
	for i, logType := range tableMapTypes {
		var format cellFormat
		if format, tableMapMetadata, err = nextFormat(logType, tableMapMetadata); err != nil {
			return nil, err
		}
		var cell []byte
		if bitIsSet(present, i) {
			if !bitIsSet(nulls, logged) {
				var ok bool
				if cell, rest, ok = format.cut(rest); !ok {
					return nil, errTruncated
				}
			}
			logged++
		}
		m.formats, m.cells = append(m.formats, format), append(m.cells, cell)
	}
	return rest, nil
}

// Has reports whether the image holds a column.
func (m *Image) Has(place int) bool { return place < len(m.cells) && bitIsSet(m.present, place) }

// MayDiffer reports false only if the update that leads to this image is known to leave a column as it was.
func (m *Image) MayDiffer(before *Image, place int) bool {
	if !m.Has(place) || !before.Has(place) {
		return m.Has(place) || place >= len(m.cells)
	}
	a, b := before.cells[place], m.cells[place]
	return (a == nil) != (b == nil) || !bytes.Equal(a, b)
}

// AppendReferenced adds a parent's value as the field that refers to it would hold it, and reports
// whether it could. If not, it may have added a stand-in.
func (d *Definition) AppendReferenced(to *row.Vector, field int, parent *Image, place int) bool {
	if !parent.Has(place) {
		return false
	}
	f, format, cell := &d.fields[field], &parent.formats[place], parent.cells[place]
	if cell == nil {
		to.AppendAbsent(row.Null)
		return true
	}
	// Text may differ in length, and in being padded.
	text := (f.Kind == Char || f.Kind == Varchar) && format.lengthBytes > 0 && format.logType != typeCompressedVarchar
	if !text && !format.holds(&f.Column) {
		return false
	}
	start := len(to.Data)
	if err := (&ImageDecoder{}).appendCell(to, f, format.logType, cell); err != nil {
		return false
	}
	if f.Kind == Char && f.Charset != BinaryCharset {
		to.Data = to.Data[:start+len(bytes.TrimRight(to.Data[start:], " "))]
		to.Ends[len(to.Ends)-1] = uint32(len(to.Data))
	}
	return true
}

// untailored matches the collations of no particular language. In another, v may equal w, or m n.
var untailored = regexp.MustCompile(`^(latin1_swedish|(ascii|latin1|ucs2|utf[a-z0-9]+)_(general|unicode|unicode_520|0900|uca1400))(_nopad)?(_a[is])?_c[is]$`)

func (c *Column) collated() bool {
	return (c.Kind == Char || c.Kind == Varchar) && c.Charset != BinaryCharset && !strings.HasSuffix(c.Collation, "_bin")
}

// Collated reports whether any of the fields has equal values that differ in more than padding.
func (d *Definition) Collated(fields []int) bool {
	return slices.ContainsFunc(fields, func(i int) bool { return d.fields[i].collated() })
}

// Comparable reports whether the column's values are equal only as source.Cascade says.
func (c *Column) Comparable() bool {
	return c.Kind != Float && c.Kind != Double && (!c.collated() || untailored.MatchString(c.Collation))
}

// Comparable reports whether all of the fields are.
func (d *Definition) Comparable(fields []int) bool {
	return !slices.ContainsFunc(fields, func(i int) bool { return !d.fields[i].Comparable() })
}

// Numbered reports whether any of the fields is matched with a parent's by number, whatever their labels.
func (d *Definition) Numbered(fields []int) bool {
	return slices.ContainsFunc(fields, func(i int) bool { return d.fields[i].Kind == Enum || d.fields[i].Kind == Set })
}

// CascadeColumns lists the fields that a foreign key with an action is made of.
func (d *Definition) CascadeColumns() (fields []int) {
	for _, reach := range d.Reaches() {
		fields = append(fields, reach.Fields...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// Select returns a definition for results that have just the given fields.
func (d *Definition) Select(fields []int) *Definition {
	selected := &Definition{id: d.id}
	for _, i := range fields {
		selected.fields = append(selected.fields, d.fields[i])
	}
	return selected
}

// NewBatch returns an empty batch for the table's rows.
func (d *Definition) NewBatch() *row.Batch {
	types := make([]row.Type, len(d.fields))
	for i := range types {
		types[i] = d.fields[i].Type()
	}
	return row.NewBatch(types)
}
