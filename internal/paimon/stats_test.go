package paimon_test

import (
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

const null = "NULL"

// textRows has a rising key in column 0 and the values in column 1.
func textRows(t testing.TB, schema *paimon.Schema, values ...string) *row.Batch {
	b := row.NewBatch(schema.Types())
	for i, value := range values {
		b.Ops, b.Sequences = append(b.Ops, row.Insert), append(b.Sequences, 0)
		b.Columns[0].AppendInt(int64(i))
		if value == null {
			b.Columns[1].AppendAbsent(row.Null)
		} else {
			paimontest.AppendText(t, &b.Columns[1], value)
		}
	}
	return b
}

func decodeBounds(t *testing.T, stats paimon.Stats, types []row.Type) *row.Batch {
	bounds := row.NewBatch(types)
	must(t, paimon.DecodeRow(stats.Min, bounds))
	must(t, paimon.DecodeRow(stats.Max, bounds))
	bounds.Sequences = []int64{0, 0}
	return bounds
}

func TestValueBounds(t *testing.T) {
	a15, top := strings.Repeat("a", 15), "\U0010ffff"
	for _, c := range []struct{ name, columnType, first, second, low, high string }{
		{"only NULLs", "INT", null, null, null, null},
		{"NULL is not zero", "INT", null, "5", "5", "5"},
		{"NaN", "DOUBLE", "1", "NaN", null, null},
		{"zero", "DOUBLE", "0", "0", "-0", "0"},
		{"negative zero", "FLOAT", "-0", "-1", "-1", "0"},
		{"wide decimals", "DECIMAL(20, 0)", "18446744073709551615", "-1", "-1", "18446744073709551615"},
		{"empty text", "STRING", "", "b", "", "b"},
		{"text at the limit", "STRING", null, a15 + "中", a15 + "中", a15 + "中"},
		{"cut text", "STRING", null, a15 + "éx", a15 + "é", a15 + "ê"},
		{"cut before the surrogates", "STRING", null, a15 + "\ud7ffx", a15 + "\ud7ff", a15 + "\ue000"},
		{"cut at the last character", "STRING", null, a15 + top + "x", a15 + top, a15[1:] + "b"},
		{"nothing is above", "STRING", null, strings.Repeat(top, 17), null, null},
		{"invalid UTF-8", "STRING", "a", "\xff", null, null},
		{"bytes", "BYTES", "01", "ff", null, null},
	} {
		t.Run(c.name, func(t *testing.T) {
			schema := paimontest.NewSchema(t, 1, "INT", c.columnType)
			file := paimontest.WriteFile(t, storage.NewMemory(), table, bucket, schema, textRows(t, schema, c.first, c.second))
			got := decodeBounds(t, file.ValueStats, schema.Types())
			if diff := paimontest.Diff(got, textRows(t, schema, c.low, c.high)); diff != "" {
				t.Errorf("%s: bounds are %+v, want %q and %q", diff, got.Columns[1], c.low, c.high)
			}
		})
	}
}

// checkStats holds every value of the columns to the statistics.
func checkStats(t *testing.T, stats paimon.Stats, rows *row.Batch, columns []int) {
	t.Helper()
	var types []row.Type
	for _, c := range columns {
		types = append(types, rows.Columns[c].Type)
	}
	bounds := decodeBounds(t, stats, types)
	for at, c := range columns {
		values, bound, nulls := &rows.Columns[c], &bounds.Columns[at], int64(0)
		for i, state := range values.States {
			if state != row.Present {
				nulls++
			} else if bound.States[0] == row.Present && (row.Compare(values, i, bound, 0) < 0 || row.Compare(values, i, bound, 1) > 0) {
				t.Fatalf("row %d of the %s column is outside its bounds", i, values.Type)
			}
		}
		if *stats.NullCounts[at] != nulls {
			t.Fatalf("the %s column has %d NULLs, counted as %d", values.Type, nulls, *stats.NullCounts[at])
		}
	}
}
