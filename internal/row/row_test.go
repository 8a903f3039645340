package row

import (
	"encoding/binary"
	"math"
	"reflect"
	"testing"
)

func TestTypeNamesRoundTrip(t *testing.T) {
	for name, want := range map[string]Type{
		"BOOLEAN":                           {Kind: Boolean},
		"BYTES":                             {Kind: Bytes},
		"DECIMAL(38, 10)":                   {Kind: Decimal, Precision: 38, Scale: 10},
		"TIMESTAMP(0)":                      {Kind: Timestamp},
		"TIMESTAMP(6) WITH LOCAL TIME ZONE": {Kind: ZonedTimestamp, Precision: 6},
		"ARRAY<DECIMAL(6, 2)>":              ArrayOf(Type{Kind: Decimal, Precision: 6, Scale: 2}),
	} {
		if got, err := ParseType(name); err != nil || got != want || got.String() != name {
			t.Errorf("ParseType(%q) = %v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "MAP", "INT(3)", "DECIMAL(39, 0)", "DECIMAL(x, 0)", "TIMESTAMP(9)", "DATE WITH LOCAL TIME ZONE"} {
		if got, err := ParseType(name); err == nil {
			t.Errorf("ParseType(%q) = %v, want an error", name, got)
		}
	}
}

func TestOrder(t *testing.T) {
	ints := func(kind Kind, values ...int64) *Vector {
		v := &Vector{Type: Type{Kind: kind}}
		for _, value := range values {
			v.AppendInt(value)
		}
		return v
	}
	floats, doubles := ints(Float), ints(Double)
	for _, f := range []float64{math.Inf(-1), -2, -0.5, math.Copysign(0, -1), 0, 0.5, 3, math.Inf(1)} {
		floats.AppendInt(int64(math.Float32bits(float32(f))))
		doubles.AppendInt(int64(math.Float64bits(f)))
	}
	texts := &Vector{Type: Type{Kind: String}}
	for _, s := range []string{"", "\x00", "Z", "a", "a\x00", "abcdefgh", "abcdefghi", "é"} {
		texts.AppendBytes([]byte(s))
	}
	wide := &Vector{Type: Type{Kind: Decimal, Precision: 38}}
	for _, halves := range [][2]int64{{-5, 0}, {-1, 0}, {-1, math.MinInt64}, {-1, -1}, {0, 0}, {0, math.MaxInt64}, {0, -1}, {1, 0}} {
		wide.AppendBytes(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(halves[0])), uint64(halves[1])))
	}
	for _, rising := range []*Vector{ints(BigInt, math.MinInt64, -1, 0, 1, math.MaxInt64), floats, doubles, texts, wide} {
		for i := range rising.Len() {
			for j := range i {
				if Compare(rising, j, rising, i) >= 0 || Compare(rising, i, rising, j) <= 0 || rising.Prefix(j) > rising.Prefix(i) {
					t.Errorf("%s: value %d does not sort before value %d", rising.Type, j, i)
				}
			}
		}
	}
}

func TestCopyingRows(t *testing.T) {
	types := []Type{{Kind: Int}, {Kind: String}}
	build := func(ids ...int64) *Batch {
		b := NewBatch(types)
		for _, id := range ids {
			b.Ops, b.Sequences = append(b.Ops, Op(id%4)), append(b.Sequences, 10*id)
			b.Columns[0].AppendInt(id)
			if id%3 == 0 {
				b.Columns[1].AppendAbsent(Null)
			} else {
				b.Columns[1].AppendBytes([]byte("abcdefghij"[:id]))
			}
		}
		return b
	}
	from, got := build(0, 1, 2, 3, 4, 5), build(7, 8, 9)
	got.Truncate(1)
	got.AppendRange(from, 2, 5)
	got.AppendRows(from, []uint32{1, 5})
	got.AppendRows(from, []uint32{0, 1})
	got.AppendRefs([]*Batch{from, build(8)}, []Ref{{1, 0}, {0, 4}})
	if want := build(7, 2, 3, 4, 1, 5, 0, 1, 8, 4); !reflect.DeepEqual(got, want) {
		t.Fatalf("batch = %+v, want %+v", got, want)
	}
}
