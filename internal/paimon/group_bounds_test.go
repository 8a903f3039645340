package paimon_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

func readKept(t *testing.T, store storage.Store, file paimon.DataFile, schema *paimon.Schema, mayHold func(*row.Batch) bool) *row.Batch {
	t.Helper()
	r, err := paimon.OpenDataFile(t.Context(), store, table, bucket, file, schema, schema)
	must(t, err)
	r.KeepGroups(mayHold)
	all, batch := row.NewBatch(schema.Types()), row.NewBatch(schema.Types())
	for err = r.Read(batch); !errors.Is(err, io.EOF); err = r.Read(batch) {
		must(t, err)
		all.AppendRange(batch, 0, batch.Len())
	}
	must(t, r.Close())
	return all
}

func TestEveryKeyTypeHasGroupBounds(t *testing.T) {
	for seed, keyType := range paimontest.AllTypes {
		store, schema := storage.NewMemory(), paimontest.NewSchema(t, 2, "INT", keyType)
		schema.PrimaryKeys = []string{"c1", "c0"}
		rows := paimontest.RandomRows(rand.New(rand.NewPCG(uint64(seed), 0)), schema, 20)
		file := paimontest.WriteFile(t, store, table, bucket, schema, rows)
		kept := readKept(t, store, file, schema, func(bounds *row.Batch) bool {
			keys, bound := &rows.Columns[1], &bounds.Columns[0]
			if bounds.Len() != 2 || bound.Type != keys.Type || row.Compare(bound, 0, keys, 0) != 0 || row.Compare(bound, 1, keys, keys.Len()-1) != 0 {
				t.Errorf("%s: the bounds %+v are not the first and last key", keyType, bound)
			}
			return false
		})
		if kept.Len() > 0 {
			t.Errorf("%s: the group was read", keyType)
		}
	}
}

func TestBoundsOfAnyColumnHoldItsValues(t *testing.T) {
	bounded := 0
	for seed, valueType := range paimontest.AllTypes {
		store, schema := storage.NewMemory(), paimontest.NewSchema(t, 1, "INT", valueType)
		rows := paimontest.RandomRows(rand.New(rand.NewPCG(uint64(seed), 0)), schema, 20)
		r, err := paimon.OpenDataFile(t.Context(), store, table, bucket, paimontest.WriteFile(t, store, table, bucket, schema, rows), schema, schema)
		must(t, err)
		values := &rows.Columns[1]
		r.KeepGroupsBy(1, values.Type, func(bounds *row.Batch) bool {
			bounded++
			for i, state := range values.States {
				if bound := &bounds.Columns[0]; state == row.Present && (row.Compare(bound, 0, values, i) > 0 || row.Compare(bound, 1, values, i) < 0) {
					t.Errorf("%s: the bounds %+v lack row %d", valueType, bound, i)
				}
			}
			return false
		})
		must(t, r.Close())
	}
	if bounded < len(paimontest.AllTypes)/2 {
		t.Errorf("only %d types had bounds", bounded)
	}
}

func TestGroupBoundsOfAwkwardKeys(t *testing.T) {
	repeat := strings.Repeat
	for _, c := range []struct{ name, keyType, key, low, high string }{
		{"cut text", "STRING", repeat("é", 600), repeat("é", 128), repeat("é", 127) + "ê"},
		{"cut bytes", "BYTES", repeat("80", 600), repeat("80", 128), repeat("80", 127) + "81"},
		{"cut at the last byte", "BYTES", "01" + repeat("ff", 200), "01" + repeat("ff", 127), "02"},
		{"zero", "DOUBLE", "0", "-0", "0"},
		{"nothing is above", "BYTES", repeat("ff", 129), null, null},
		{"NaN", "FLOAT", "NaN", null, null},
	} {
		store, schema := storage.NewMemory(), paimontest.NewSchema(t, 1, "INT", c.keyType)
		schema.PrimaryKeys = []string{"c1"}
		file := paimontest.WriteFile(t, store, table, bucket, schema, textRows(t, schema, c.key))
		want := textRows(t, schema, c.low, c.high)
		kept := readKept(t, store, file, schema, func(bounds *row.Batch) bool {
			if paimontest.Diff(&row.Batch{Columns: bounds.Columns}, &row.Batch{Columns: want.Columns[1:]}) != "" {
				t.Errorf("%s: the bounds are %+v", c.name, bounds.Columns[0])
			}
			return false
		})
		if (kept.Len() == 1) != (c.low == null) {
			t.Errorf("%s: %d rows are kept", c.name, kept.Len())
		}
	}
}

func TestOnlyKeptGroupsAreRead(t *testing.T) {
	store, schema := storage.NewMemory(), paimontest.NewSchema(t, 1, "INT", "ARRAY<INT>", "BYTES")
	w, err := paimon.NewDataWriter(t.Context(), store, table, bucket, schema)
	must(t, err)
	// Each row fills a group.
	noise, want := make([]byte, 8<<20), row.NewBatch(schema.Types())
	_, err = rand.NewChaCha8([32]byte{}).Read(noise)
	must(t, err)
	for key, array := range []string{"1,2", "3,NULL", "4", "5,6,7"} {
		b := textRows(t, schema, array)
		b.Columns[0].Ints[0] = int64(key)
		b.Columns[2].AppendBytes(noise)
		if must(t, w.Write(b)); key%2 == 1 {
			want.AppendRange(b, 0, 1)
		}
	}
	file, err := w.Close()
	must(t, err)
	got := readKept(t, store, file, schema, func(bounds *row.Batch) bool { return bounds.Columns[0].Ints[0]%2 == 1 })
	if diff := paimontest.Diff(got, want); diff != "" {
		t.Error(diff)
	}
}
