package paimontest

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// AllTypes has every flat kind, at each precision where its stored form changes.
var AllTypes = []string{
	"BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "STRING", "BYTES", "DATE",
	"DECIMAL(9, 2)", "DECIMAL(10, 0)", "DECIMAL(18, 18)", "DECIMAL(19, 3)", "DECIMAL(20, 0)", "DECIMAL(38, 10)",
	"TIMESTAMP(0)", "TIMESTAMP(3)", "TIMESTAMP(4)", "TIMESTAMP(6)",
	"TIMESTAMP(0) WITH LOCAL TIME ZONE", "TIMESTAMP(6) WITH LOCAL TIME ZONE", "TIME(3)",
}

// ArraysOf names the array type of each element type.
func ArraysOf(types []string) []string {
	arrays := make([]string, len(types))
	for i, name := range types {
		arrays[i] = "ARRAY<" + name + ">"
	}
	return arrays
}

// NewSchema returns schema 0 of a table with one bucket and the columns c0, c1 and so on, of
// which the first keys are the key.
func NewSchema(t testing.TB, keys int, types ...string) *paimon.Schema {
	t.Helper()
	schema := &paimon.Schema{HighestFieldID: len(types) - 1, Options: map[string]string{"bucket": "1"}}
	for c, name := range types {
		field := paimon.Field{ID: c, Field: row.Field{Name: fmt.Sprint("c", c)}}
		var err error
		field.Type, err = paimon.ParseType(name)
		Must(t, err)
		schema.Fields = append(schema.Fields, field)
		if c < keys {
			schema.PrimaryKeys = append(schema.PrimaryKeys, field.Name)
		}
	}
	return schema
}

// RandomRows returns up to n inserts, sorted and unique by key, with edge values and scattered NULLs.
func RandomRows(rng *rand.Rand, schema *paimon.Schema, n int) *row.Batch {
	keys, drawn := schema.KeyColumns(), row.NewBatch(schema.Types())
	refs := make([]row.Ref, n)
	for i := range refs {
		refs[i].Row = uint32(i)
		drawn.Ops, drawn.Sequences = append(drawn.Ops, row.Insert), append(drawn.Sequences, rng.Int64N(1000))
		for c := range drawn.Columns {
			if isKey := slices.Contains(keys, c); isKey || rng.IntN(5) > 0 {
				appendRandom(rng, &drawn.Columns[c], isKey)
			} else {
				drawn.Columns[c].AppendAbsent(row.Null)
			}
		}
	}
	order := func(a, b row.Ref) int { return row.CompareKeys(keys, drawn, int(a.Row), drawn, int(b.Row)) }
	slices.SortFunc(refs, order)
	sorted := row.NewBatch(schema.Types())
	sorted.AppendRefs([]*row.Batch{drawn}, slices.CompactFunc(refs, func(a, b row.Ref) bool { return order(a, b) == 0 }))
	return sorted
}

func appendRandom(rng *rand.Rand, v *row.Vector, isKey bool) {
	const firstDay, lastDay, dayMicros = -719162, 2932896, 86400e6 // the years 1 to 9999
	between := func(low, high int64) int64 {
		if edge := rng.IntN(40); edge < 3 {
			return []int64{low, 0, high}[edge]
		}
		return low + int64(rng.Uint64N(uint64(high-low)))
	}
	switch t := v.Type; t.Kind {
	case row.Boolean:
		v.AppendInt(rng.Int64N(2))
	case row.TinyInt:
		v.AppendInt(between(math.MinInt8, math.MaxInt8))
	case row.SmallInt:
		v.AppendInt(between(math.MinInt16, math.MaxInt16))
	case row.Int:
		v.AppendInt(between(math.MinInt32, math.MaxInt32))
	case row.BigInt:
		v.AppendInt(between(math.MinInt64, math.MaxInt64))
	case row.Date:
		v.AppendInt(between(firstDay, lastDay))
	case row.Time:
		v.AppendInt(between(0, dayMicros/1000-1))
	case row.Timestamp, row.ZonedTimestamp:
		unit := int64(math.Pow10(6 - t.Precision))
		v.AppendInt(between(firstDay*dayMicros, (lastDay+1)*dayMicros-1) / unit * unit)
	case row.Float:
		v.AppendInt(int64(math.Float32bits(float32(randomFloat(rng, isKey)))))
	case row.Double:
		v.AppendInt(int64(math.Float64bits(randomFloat(rng, isKey))))
	case row.Decimal:
		digits := []byte(strings.Repeat("9", t.Precision))
		if rng.IntN(20) > 0 {
			digits = digits[rng.IntN(len(digits)):]
			for i := range digits {
				digits[i] -= byte(rng.IntN(10))
			}
		}
		number, _ := new(big.Int).SetString([]string{"", "-"}[rng.IntN(2)]+string(digits), 10)
		appendNumber(v, number)
	case row.String:
		alphabet := []rune("ab \t\x00é中\ud7ff😀\U0010ffff")
		for range randomLength(rng) {
			v.Data = append(v.Data, string(alphabet[rng.IntN(len(alphabet))])...)
		}
		v.EndBytes()
	case row.Bytes:
		for range randomLength(rng) {
			v.Data = append(v.Data, byte(rng.Uint32()))
		}
		v.EndBytes()
	case row.Array:
		elements, nullsIn4 := row.Vector{Type: t.Element()}, []int{0, 0, 1, 1, 4}[rng.IntN(5)]
		for range randomLength(rng) / 4 {
			if rng.IntN(4) < nullsIn4 {
				elements.AppendAbsent(row.Null)
			} else {
				appendRandom(rng, &elements, false)
			}
		}
		v.AppendArray(&elements)
	}
}

func randomLength(rng *rand.Rand) int {
	if rng.IntN(50) == 0 {
		return rng.IntN(300)
	}
	return rng.IntN(20)
}

// randomFloat keeps NaN and -0.0 out of keys, as the router does.
func randomFloat(rng *rand.Rand, isKey bool) float64 {
	edges := []float64{0, math.Inf(1), math.Inf(-1), math.MaxFloat32, math.Copysign(0, -1), math.Float64frombits(0x7ff8 << 48)}
	if isKey {
		edges = edges[:4]
	}
	if edge := rng.IntN(100); edge < len(edges) {
		return edges[edge]
	}
	return rng.NormFloat64() * 1000
}

// WriteFile writes rows as one data file, a batch at a time.
func WriteFile(t testing.TB, store storage.Store, table paimon.TableName, bucket paimon.Bucket, schema *paimon.Schema, rows *row.Batch) paimon.DataFile {
	t.Helper()
	w, err := paimon.NewDataWriter(t.Context(), store, table, bucket, schema)
	Must(t, err)
	batch := row.NewBatch(schema.Types())
	for start := 0; start < rows.Len(); start += row.BatchRows {
		batch.Reset()
		batch.AppendRange(rows, start, min(start+row.BatchRows, rows.Len()))
		Must(t, w.Write(batch))
	}
	file, err := w.Close()
	Must(t, err)
	return file
}

// ReadFile returns all the rows of a data file.
func ReadFile(t testing.TB, store storage.Store, table paimon.TableName, entry paimon.Entry, written, wanted *paimon.Schema) (*row.Batch, error) {
	t.Helper()
	r, err := paimon.OpenDataFile(t.Context(), store, table, entry.Bucket, entry.File, written, wanted)
	if err != nil {
		return nil, err
	}
	all, batch := row.NewBatch(wanted.Types()), row.NewBatch(wanted.Types())
	for err = r.Read(batch); err == nil; err = r.Read(batch) {
		all.AppendRange(batch, 0, batch.Len())
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, errors.Join(err, r.Close())
}

// Diff names a part in which two batches differ, or returns "".
func Diff(got, want *row.Batch) string {
	if !slices.Equal(got.Ops, want.Ops) || !slices.Equal(got.Sequences, want.Sequences) {
		return fmt.Sprintf("the kinds or sequence numbers differ, of %d and %d rows", got.Len(), want.Len())
	}
	for c, a := range got.Columns {
		b := want.Columns[c]
		if !slices.Equal(a.States, b.States) || !slices.Equal(a.Ints, b.Ints) || !slices.Equal(a.Ends, b.Ends) || !slices.Equal(a.Data, b.Data) {
			return fmt.Sprintf("column %d, of type %s, differs", c, b.Type)
		}
	}
	return ""
}
