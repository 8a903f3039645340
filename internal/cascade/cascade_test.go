package cascade

import (
	"slices"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

func texts(values ...string) *row.Batch {
	batch := row.NewBatch([]row.Type{{Kind: row.String}})
	for _, value := range values {
		batch.Ops = append(batch.Ops, row.Insert)
		batch.Columns[0].AppendBytes([]byte(value))
	}
	return batch
}

// pairs has a row for each key and value.
func pairs(numbers ...int64) *row.Batch {
	batch := row.NewBatch([]row.Type{{Kind: row.BigInt}, {Kind: row.BigInt}})
	for pair := range slices.Chunk(numbers, 2) {
		batch.Ops = append(batch.Ops, row.Insert)
		batch.Columns[0].AppendInt(pair[0])
		batch.Columns[1].AppendInt(pair[1])
	}
	return batch
}

func TestTextMatchesWhatTheServerMayTakeForEqual(t *testing.T) {
	for _, c := range []struct {
		collated      bool
		sought, found string
		want          bool
	}{
		{true, "cafe", "CAFE  ", true}, {true, "cafe", "café", true}, {true, "cafe", "cafes", false}, {true, "茶", "水", false},
		{false, "café ", "café", true}, {false, "café", "cafe", false}, {false, "cafe", "CAFE", false},
	} {
		set := NewValues([]int{0}, c.collated)
		if !set.Add(texts(c.sought), 0) || set.Matches(texts(c.found), 0) != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
	if NewValues([]int{0}, true).Add(texts("café"), 0) {
		t.Error("a value with an accent was taken, though it may equal any other")
	}
}

func TestBoundsRuleOutOnlyWhatHoldsNoValue(t *testing.T) {
	set := NewValues([]int{0, 1}, false)
	values := pairs(50, 1, -7, 1)
	set.Add(values, 0)
	set.Add(values, 1)
	for bounds, want := range map[[2]int64]bool{{-9, -7}: true, {-6, 49}: false, {50, 50}: true, {51, 99}: false} {
		if set.MayHold(pairs(bounds[0], 0, bounds[1], 0)) != want {
			t.Errorf("MayHold(%v) is not %t", bounds, want)
		}
	}
	set.Found()
	if set.Add(values, 0); set.Pending() || set.Matches(values, 0) {
		t.Error("a value is sought twice, so a cycle of rows would never end")
	}
}

func TestSumsNameTheKeysThatDiffer(t *testing.T) {
	sums, mirror := NewSums(1, 2), pairs(1, 10, 2, 20, 3, 30, 4, 40)
	sums.Add(pairs(4, 40, 2, 21, 1, 10))
	sums.Subtract(mirror)
	for i, want := range []bool{false, true, true, false} {
		if sums.Differs(mirror, i) != want {
			t.Errorf("Differs(row %d) is not %t", i, want)
		}
	}
}
