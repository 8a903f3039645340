package codec

import (
	"bytes"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// appendArray takes a text such as `[0:1][1:1]={{"a b"},{NULL}}`, and keeps its elements in order.
func (d *Decoder) appendArray(f *field, to *row.Vector, text []byte) (lost losses, err error) {
	// The server prints bounds only if one of the lower ones is not 1.
	if len(text) > 0 && text[0] == '[' {
		_, text, _ = bytes.Cut(text, []byte("="))
		lost |= lostBounds
	}
	e := &d.elements
	*e = row.Vector{Type: f.base, States: e.States[:0], Ints: e.Ints[:0], Ends: e.Ends[:0], Data: e.Data[:0]}
	s := scanner{rest: text}
	for depth, more := 0, string(text) != "{}"; more; {
		for s.skip('{') {
			depth++
		}
		if depth > 1 {
			lost |= lostDimensions
		}
		elementLost, err := d.appendElement(f, &s)
		if err != nil {
			return 0, err
		}
		lost |= elementLost
		if depth == 0 {
			return 0, errMalformed
		}
		for depth > 0 && s.skip('}') {
			depth--
		}
		if more = depth > 0; more && !s.skip(f.delimiter) || !more && len(s.rest) > 0 {
			return 0, errMalformed
		}
	}
	to.AppendArray(e)
	return lost, nil
}

func (d *Decoder) appendElement(f *field, s *scanner) (losses, error) {
	if s.skip('"') {
		return d.appendQuoted(f, s)
	}
	end := 0
	for end < len(s.rest) && s.rest[end] != f.delimiter && s.rest[end] != '}' {
		end++
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	switch string(text) {
	case "":
		return 0, errMalformed
	case "NULL":
		d.elements.AppendAbsent(row.Null)
		return 0, nil
	default:
		return f.appendScalar(&d.elements, text)
	}
}

func (d *Decoder) appendQuoted(f *field, s *scanner) (losses, error) {
	text, escaped := d.unescaped[:0], false
	for i, c := range s.rest {
		switch {
		case escaped || c != '\\' && c != '"':
			text, escaped = append(text, c), false
		case c == '\\':
			escaped = true
		default:
			d.unescaped, s.rest = text, s.rest[i+1:]
			return f.appendScalar(&d.elements, text)
		}
	}
	return 0, errMalformed
}

// releaseScratch keeps one huge array from holding its memory for as long as the table is watched.
func (d *Decoder) releaseScratch() {
	const keptBytes = 64 << 10
	if e := &d.elements; cap(d.unescaped)+cap(e.Data)+8*cap(e.States) > keptBytes {
		d.elements, d.unescaped = row.Vector{}, nil
	}
}
