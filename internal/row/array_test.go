package row

import (
	"reflect"
	"strings"
	"testing"
)

func TestArraysUnpackAsTheyWerePacked(t *testing.T) {
	numbers, texts := Vector{Type: Type{Kind: BigInt}}, Vector{Type: Type{Kind: String}}
	for _, number := range []int64{0, -1 << 63, 1<<63 - 1} {
		numbers.AppendInt(number)
		numbers.AppendAbsent(Null)
	}
	// From 127 bytes on, the length takes two.
	for _, length := range []int{0, 1, 126, 127, 20_000, 0} {
		texts.AppendAbsent(Null)
		texts.AppendBytes([]byte(strings.Repeat("\x00", length)))
	}
	for _, elements := range []Vector{numbers, texts} {
		arrays, onlyNull := Vector{Type: ArrayOf(elements.Type)}, Vector{Type: elements.Type}
		onlyNull.AppendAbsent(Null)
		want := []Vector{{Type: elements.Type}, elements, onlyNull, elements}
		for i := range want {
			arrays.AppendArray(&want[i])
		}
		for i := range want {
			got := Vector{Type: arrays.Type.Element()}
			if arrays.UnpackArray(i, &got); arrays.States[i] != Present || !reflect.DeepEqual(got, want[i]) {
				t.Errorf("%s %d has %d elements, which are not the %d packed", arrays.Type, i, got.Len(), want[i].Len())
			}
		}
	}
}

func TestArrayTypeNames(t *testing.T) {
	for name, valid := range map[string]bool{
		"ARRAY<DECIMAL(20, 2)>": true, "ARRAY<TIMESTAMP(6) WITH LOCAL TIME ZONE>": true,
		"ARRAY<ARRAY<INT>>": false, "ARRAY<>": false, "ARRAY<INT": false, "ARRAY": false,
	} {
		if parsed, err := ParseType(name); (err == nil) != valid || valid && parsed.String() != name {
			t.Errorf("%s parses as %+v, %v", name, parsed, err)
		}
	}
}
