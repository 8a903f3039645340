package mysql

import (
	"maps"
	"slices"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

func TestRowsAreFoundByEveryKindOfKey(t *testing.T) {
	const rows = 1000
	onBothServers(t, func(f *fixture) {
		cases := maps.Clone(keyCases)
		cases["short_decimal"] = keyCase{"a DECIMAL(9,2), b DECIMAL(38,10), PRIMARY KEY (a, b)", "(i - 500) / 100, -i * 123456789012345678901.5"}
		// Both codes are the same character in Unicode, so no index can serve.
		scanned := map[string]bool{"cp932": true}
		cases["cp932"] = keyCase{"k VARCHAR(9) CHARSET cp932 PRIMARY KEY", "CONCAT(IF(i % 2, _cp932 0x8790, _cp932 0x81E0), i)"}
		if f.server.MariaDB {
			cases["uuid"] = keyCase{"k UUID PRIMARY KEY", "INSERT(MD5(i), 13, 1, i % 8)"}
			cases["inet"] = keyCase{"a INET4, b INET6, PRIMARY KEY (a, b)", "CONCAT('192.0.2.', i % 12), UNHEX(MD5(i))"}
			cases["no_pad"] = keyCase{"k CHAR(20) COLLATE utf8mb4_unicode_nopad_ci PRIMARY KEY", trickyText}
		}
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			table := f.fill(name, cases[name], rows)
			all := row.NewBatch(row.Types(table.Fields))
			f.must(f.ReadChunk(f.Context(), table, source.Range{}, func(batch *row.Batch) error {
				all.AppendRange(batch, 0, batch.Len())
				return nil
			}))
			for _, step := range []int{1, 97} {
				keys := row.NewBatch(all.Types())
				got, want := testbed.Table{Schema: schemaOf(table)}, testbed.Table{Schema: schemaOf(table)}
				for i := 0; i < all.Len(); i += step {
					keys.AppendRange(all, i, i+1)
					want.Rows = append(want.Rows, render(all, i))
				}
				before := f.rowsRead()
				f.must(f.ReadRows(f.Context(), table, keys, func(batch *row.Batch) error {
					for i := range batch.Len() {
						got.Rows = append(got.Rows, render(batch, i))
					}
					return nil
				}))
				if err := testbed.Compare(got, want); err != nil {
					f.Errorf("%s: %v", name, err)
				}
				if read := f.rowsRead() - before; step > 1 && !scanned[name] && read > int64(all.Len()/2) {
					f.Errorf("%s: the server read %d rows to find %d", name, read, keys.Len())
				}
			}
		}
	})
}

// source.Cascade promises this of every collation whose values it passes on.
func TestComparableCollationsEquateOnlyCase(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		listed := "SELECT collation_name, character_set_name FROM information_schema.collations WHERE character_set_name IS NOT NULL"
		if f.server.MariaDB {
			listed = "SELECT full_collation_name, character_set_name FROM information_schema.collation_character_set_applicability"
		}
		collations, err := f.bed.Query(listed)
		f.must(err)
		f.exec("CREATE TABLE letters (code INT PRIMARY KEY) SELECT IF(i < 95, 32 + i, 19873 + i) AS code FROM " + numbers(400))
		checked := 0
		for _, c := range collations {
			if column := (codec.Column{Kind: codec.Varchar, Charset: c[1], Collation: c[0]}); c[1] == codec.BinaryCharset || !column.Comparable() {
				continue
			}
			checked++
			letter := "CONVERT(CHAR(code USING ucs2) USING " + c[1] + ")"
			equal, err := f.bed.Query("SELECT GROUP_CONCAT(code) FROM " + f.database + ".letters WHERE code = 63 OR HEX(" + letter + ") <> HEX(CONVERT('?' USING " + c[1] + "))" +
				" GROUP BY " + letter + " COLLATE " + c[0] + " HAVING COUNT(DISTINCT IF(code BETWEEN 65 AND 90, code + 32, code)) > 1")
			if err != nil || len(equal) > 0 {
				f.Errorf("%s equates the characters %v (%v)", c[0], equal, err)
			}
		}
		if checked < 50 {
			f.Errorf("only %d collations were checked", checked)
		}
	})
}
