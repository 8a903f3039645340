package paimon

import (
	"io"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// listPages cuts a list column into pages of one level each, which the library's writer cannot.
// It is its own current page.
type listPages struct {
	parquet.Pages
	parquet.Page
	repeats, levels []byte
	read            int
}

func (p *listPages) ReadPage() (parquet.Page, error) {
	if p.read++; p.read > len(p.levels) {
		return nil, io.EOF
	}
	return p, nil
}

func (p *listPages) NumValues() int64               { return 1 }
func (p *listPages) Dictionary() parquet.Dictionary { return nil }
func (p *listPages) RepetitionLevels() []byte       { return p.repeats[p.read-1 : p.read] }
func (p *listPages) DefinitionLevels() []byte       { return p.levels[p.read-1 : p.read] }
func (p *listPages) Data() encoding.Values          { return encoding.Int64Values([]int64{int64(p.read)}) }

func TestArraysAcrossPages(t *testing.T) {
	element := row.Type{Kind: row.BigInt}
	read := func(repeats, levels []byte, promised int64) (row.Vector, error) {
		got := row.Vector{Type: row.ArrayOf(element)}
		c := columnReader{physical: format.Int64, pages: &listPages{repeats: repeats, levels: levels}, arrays: &arrayState{
			slotLevel: nullElementLevel, valueLevel: elementLevel, unread: promised, packed: got, elements: row.Vector{Type: element},
		}}
		err := c.fill()
		if err == nil {
			c.read(&got, c.rows)
		}
		return got, err
	}
	want, elements := row.Vector{Type: row.ArrayOf(element)}, row.Vector{Type: element}
	elements.AppendInt(1)
	elements.AppendAbsent(row.Null)
	elements.AppendInt(3)
	want.AppendArray(&elements)
	want.AppendAbsent(row.Null)
	if got, err := read([]byte{0, 1, 1, 0}, []byte{3, 2, 3, 0}, 4); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for name, c := range map[string]struct{ repeats, levels []byte }{
		"the last page is missing":   {[]byte{0}, []byte{3}},
		"an empty array goes on":     {[]byte{0, 1}, []byte{1, 3}},
		"an array has an empty slot": {[]byte{0, 1}, []byte{3, 1}},
	} {
		if got, err := read(c.repeats, c.levels, 2); err == nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
