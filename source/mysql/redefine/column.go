package redefine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/ddl"
)

// maxVarcharBytes is about where a server that is not strict makes a TEXT of a VARCHAR.
const maxVarcharBytes = 65532

var (
	errUnknownCharset = errors.New("the log does not tell the charset that it chose")
	errUnsureLabels   = errors.New("the log does not tell how the server stored its labels")
	errLongVarchar    = errors.New("the server may have made a TEXT of a long VARCHAR")
)

// keptColumn returns a column for which the statement has no definition.
func (d *draft) keptColumn(origin int) (codec.Column, error) {
	column := d.wasNative.Columns[origin]
	column.Inputs = nil
	for _, input := range d.wasNative.Columns[origin].Inputs {
		if at := d.moved(input); at >= 0 {
			column.Inputs = append(column.Inputs, at)
		}
	}
	slices.Sort(column.Inputs)
	if !d.Converts || !column.HasCharset() || column.Charset == codec.BinaryCharset {
		return column, nil
	}
	was := column
	column.SetCollation(d.native.Collation)
	if column.Kind == codec.Blob {
		column.Size = blobSize(blobBytes(was.Size) / codec.MaxCharBytes(was.Charset) * codec.MaxCharBytes(column.Charset))
	}
	// The servers may keep the bytes of labels rather than their characters.
	if column.Charset != was.Charset && len(column.Labels) > 0 &&
		(!isPlain(column.Labels...) || len(was.UnknownLabels) > 0 || isWide(was.Charset) || isWide(column.Charset)) {
		return column, errUnsureLabels
	}
	return column, d.check(&column)
}

// definedColumn completes a definition with what the table and the session add to it.
func (d *draft) definedColumn(at place) (codec.Column, error) {
	written := at.definition
	column := written.Type
	inPrimaryKey := d.hasPrimaryKey() && slices.Contains(d.was.Key, at.origin)
	if column.NotNull = column.NotNull || inPrimaryKey; column.Kind == codec.Timestamp && !column.NotNull && !written.Null && d.Session.ImplicitTimestamps {
		return column, errors.New("its TIMESTAMP has the rules of explicit_defaults_for_timestamp = OFF")
	}
	column.Boolean = d.native.TinyIntOneIsBoolean && column.Kind == codec.Integer && column.Size == 1 && written.Length == 1 && !column.Unsigned
	column.NoNegativeZero = d.Session.MariaDB && (column.Kind == codec.Float || column.Kind == codec.Double)
	column.RawLineBreaks = d.native.RawLineBreaks && column.Kind == codec.JSON
	column.Inputs = codec.PlacesOf(fieldNames(d.table.Fields), written.Mentions)
	if !column.HasCharset() {
		return column, nil
	}
	if d.Converts && written.Encoding.Charset != codec.BinaryCharset {
		return column, errUnknownCharset // the servers differ over whether the column's own counts
	}
	collation, err := d.collation(written.Encoding, d.native.Collation)
	if err != nil {
		return column, err
	}
	column.SetCollation(collation)
	if column.Kind == codec.Blob && written.Length > 0 {
		column.Size = blobSize(written.Length * codec.MaxCharBytes(column.Charset))
	}
	if len(column.Labels) > 0 {
		// The parser drops trailing spaces, which binary labels keep.
		passed := func(label string) bool {
			return codec.CanHold(d.Session.LiteralCharset, label) && codec.CanHold(column.Charset, label)
		}
		if column.Charset == codec.BinaryCharset || !all(column.Labels, passed) {
			return column, errUnsureLabels
		}
	}
	return column, d.check(&column)
}

func (d *draft) check(column *codec.Column) error {
	if column.Kind == codec.Varchar && column.Size*codec.MaxCharBytes(column.Charset) > maxVarcharBytes {
		return errLongVarchar
	}
	return column.CheckCharset()
}

// collation returns the one that an encoding comes to, where inherited holds by default.
func (d *draft) collation(encoding ddl.Encoding, inherited string) (string, error) {
	defaults := d.Session.DefaultCollations
	// Servers call the three-byte UTF-8 by either of two names.
	charset, collation := encoding.Charset, encoding.Collation
	if charset == "utf8" || charset == "utf8mb3" {
		charset = cmp.Or(codec.CharsetOf(defaults["utf8mb3"]), "utf8")
	}
	byDefault := func(charset string) string {
		if charset == "utf8" {
			return cmp.Or(defaults["utf8mb3"], defaults["utf8"])
		}
		return defaults[charset]
	}
	switch prefix, rest, _ := strings.Cut(collation, "_"); {
	case prefix == "utf8", prefix == "utf8mb3":
		collation = codec.CharsetOf(byDefault("utf8")) + "_" + rest
	case strings.HasPrefix(prefix, "uca"): // MariaDB's, which fit any form of Unicode
		collation = cmp.Or(charset, codec.CharsetOf(inherited)) + "_" + collation
	case collation != "":
	case encoding.Binary && cmp.Or(charset, inherited) != codec.BinaryCharset:
		collation = cmp.Or(charset, codec.CharsetOf(inherited)) + "_bin"
	case charset != "":
		collation = byDefault(charset)
	default:
		return inherited, nil
	}
	if byDefault(codec.CharsetOf(collation)) == "" || charset != "" && charset != codec.CharsetOf(collation) {
		return "", errUnknownCharset
	}
	return collation, nil
}

func blobBytes(size int) int { return 1<<(8*size) - 1 }

// blobSize picks the smallest BLOB or TEXT that holds so many bytes.
func blobSize(bytes int) int {
	size := 1
	for size < 4 && blobBytes(size) < bytes {
		size++
	}
	return size
}

// isWide reports whether a charset takes several bytes even for ASCII.
func isWide(charset string) bool {
	return charset == "ucs2" || charset == "utf32" || strings.HasPrefix(charset, "utf16")
}

// isPlain reports whether the texts are all printable ASCII.
func isPlain(texts ...string) bool {
	return !strings.ContainsFunc(strings.Join(texts, ""), func(r rune) bool { return r < ' ' || r > '~' })
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
