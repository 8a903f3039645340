package paimon_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

var must = paimontest.Must

func emptyLike(b *row.Batch) *row.Batch {
	empty := &row.Batch{}
	for _, column := range b.Columns {
		empty.Columns = append(empty.Columns, row.Vector{Type: column.Type})
	}
	return empty
}

func TestBinaryRowsMatchJava(t *testing.T) {
	vectors := paimontest.RowVectors(t)
	if len(vectors) < 60 {
		t.Fatalf("only %d vectors were loaded", len(vectors))
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			if got := paimon.SerializeRow(v.Row, v.Columns, 0); !bytes.Equal(got, v.Serialized) {
				t.Errorf("SerializeRow = %x, want %x", got, v.Serialized)
			}
			used := bytes.Repeat([]byte{0xff}, 2*len(v.Serialized))[:3]
			if got := paimon.AppendRow(used, v.Row, v.Columns, 0)[3:]; !bytes.Equal(got, v.Serialized[4:]) {
				t.Errorf("AppendRow into a used buffer = %x, want %x", got, v.Serialized[4:])
			}
			if allocations := testing.AllocsPerRun(5, func() { paimon.AppendRow(used, v.Row, v.Columns, 0) }); allocations > 0 {
				t.Errorf("AppendRow allocates %v times", allocations)
			}
			decoded := emptyLike(v.Row)
			must(t, paimon.DecodeRow(v.Serialized, decoded))
			if diff := paimontest.Diff(decoded, v.Row); diff != "" {
				t.Errorf("DecodeRow: %s", diff)
			}
		})
	}
}

func TestDamagedBinaryRowAddsOneWholeRowOrNone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, v := range paimontest.RowVectors(t) {
		for range 100 {
			damaged := bytes.Clone(v.Serialized)
			damaged[rng.IntN(len(damaged))] = byte(rng.Uint32())
			into, want := emptyLike(v.Row), 0
			if paimon.DecodeRow(damaged[:len(damaged)-rng.IntN(2)*rng.IntN(len(damaged))], into) == nil {
				want = 1
			}
			for _, column := range into.Columns {
				if column.Len() != want || into.Len() != want {
					t.Fatalf("%s as %x: %d rows with %d values, want %d", v.Name, damaged, into.Len(), column.Len(), want)
				}
			}
		}
	}
}
