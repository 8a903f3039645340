package chunk

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	keyRows   = 600
	chunkRows = 47
	words     = `(ARRAY['a', 'A', 'ä', 'B', '_', 'o''k\', '字', '%,:+ ', ''])[g % 9 + 1]`
	mixedCase = `(ARRAY['a', 'B', 'c', 'D'])[g % 4 + 1]`
)

// scanned counts the index entries read from a table, and its whole scans.
func (f *fixture) scanned(table *source.Table) (rows, wholeScans int) {
	f.Helper()
	testbed.Must(f, f.pool.Do(f.Context(), func(conn *pgx.Conn) error {
		if _, err := conn.Exec(f.Context(), "SELECT pg_stat_force_next_flush()"); err != nil {
			return err
		}
		return conn.QueryRow(f.Context(), `SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = $1), seq_scan
			FROM pg_stat_user_tables WHERE relname = $1`, table.ID.Name).Scan(&rows, &wholeScans)
	}))
	return rows, wholeScans
}

func TestEveryKindOfKey(t *testing.T) {
	f := newFixture(t, `CREATE TYPE size AS ENUM ('small', 'medium', 'large'); CREATE DOMAIN fit AS size;
		CREATE DOMAIN mail AS citext; CREATE DOMAIN count AS int; CREATE TYPE pair AS (a int, b text)`)
	for i, c := range []struct{ columns, values, index, afterwards string }{
		{columns: "a bigint", values: "(g - 300)::bigint * g * g * g * g * g"},
		{columns: "a uuid", values: "md5(g::text)::uuid"},
		{columns: "a text", values: words + " || g"},
		{columns: `a varchar(9) COLLATE "en-x-icu"`, values: words + " || g"},
		{columns: `a text COLLATE "en-x-icu"`, values: words + " || g", index: `a COLLATE "C"`},
		{columns: `a varchar COLLATE "en-x-icu"`, values: words + " || g", index: "a varchar_pattern_ops"},
		{columns: "a char(8)", values: mixedCase + " || g"},
		{columns: "a citext", values: mixedCase + " || g"},
		{columns: "a citext", values: mixedCase + " || g", index: "a text_ops"},
		{columns: "a ltree", values: "(g % 7 || '.' || g)::ltree"},
		{columns: "a bytea", values: "int4send(g * 65537)"},
		{columns: "a real, b float8", values: "g % 7 / 3.0, g / 7e200"},
		{columns: "a numeric(30, 4), b numeric(5, 2), c numeric(4, -2)", values: "(g % 3 - 1) * 1e24 + 0.0001, g % 7 / -100.0, g * 100"},
		{columns: "a numeric, b int", values: "round(g % 3, g % 5), g"},
		{columns: "a date, b timestamp, c timestamptz", values: "date '0001-01-01' + g % 3, timestamp '1969-12-31 23:59:59.5' + g % 5 * interval '0.3 s', to_timestamp(g / 7.0)"},
		{columns: "a interval, b money, c bit(10)", values: "g % 3 * interval '1 mon -1 s', g % 5 * 1000, g::bit(10)"},
		{columns: "a cidr, b int4range, c jsonb", values: "('10.' || g % 3 || '.0.0/16')::cidr, int4range(0, g % 5), jsonb_build_array(g)"},
		{columns: "a text[], b pair", values: "ARRAY[" + words + ", NULL], (g, 'x y')::pair"},
		{columns: "a boolean, b text, c smallint", values: "g < 5, " + words + ", g"},
		{columns: "a int, b mail, c int", values: "g / 500, " + "(ARRAY['a', 'A', 'B', 'c'])[g % 4 + 1], g"},
		{columns: "a fit, b size, c count", values: "(enum_range(NULL::size))[g % 3 + 1], (enum_range(NULL::size))[g % 2 + 1], g",
			afterwards: "ALTER DOMAIN count ADD CHECK (VALUE < 0) NOT VALID"},
		{columns: "a size, b fit, c int", values: "'small', (enum_range(NULL::size))[g % 3 + 1], g", index: "a, b DESC, c"},
		{columns: "a int, b int, c int", values: "g % 2, g % 5, g", index: "a DESC, b NULLS FIRST, c DESC NULLS LAST"},
	} {
		t.Run(c.columns+" "+c.index, func(t *testing.T) {
			f.TB = t
			key := []int{1, 2, 3}[:1+strings.Count(c.columns, ", b ")+strings.Count(c.columns, ", c ")]
			if c.index == "" {
				c.index = strings.Join([]string{"a", "b", "c"}[:len(key)], ", ")
			}
			name := fmt.Sprint("keys", i)
			f.query(fmt.Sprintf(`SET ROLE cdc; CREATE TABLE %[1]s (n int, %[2]s); INSERT INTO %[1]s SELECT g, %[3]s FROM generate_series(1, %[5]d) g;
				CREATE UNIQUE INDEX ON %[1]s (%[4]s); %[6]s; SELECT pg_stat_force_next_flush()`, name, c.columns, c.values, c.index, keyRows, c.afterwards))
			table := f.describe(name, key...)
			_, scansBefore := f.scanned(table)

			all := f.copyAll(table, "", chunkRows)
			wantEachOnce(t, all, keyRows)
			// One pass finds the bounds, and one reads.
			if rows, scans := f.scanned(table); rows > 2*keyRows+100 || scans != scansBefore {
				t.Errorf("the copy read %d entries of the index and scanned the table %d times", rows, scans-scansBefore)
			}

			all.AppendRange(all, 0, 200)
			found := row.NewBatch(row.Types(table.Fields))
			testbed.Must(t, f.ReadRows(t.Context(), table, all, gather(found)))
			wantEachOnce(t, found, keyRows)
			if _, scans := f.scanned(table); scans != scansBefore {
				t.Error("the look-up scanned the table")
			}
		})
	}
}

// wantEachOnce expects the first column to hold 1 to count.
func wantEachOnce(t *testing.T, rows *row.Batch, count int) {
	t.Helper()
	numbers := slices.Sorted(slices.Values(rows.Columns[0].Ints))
	if len(numbers) != count || len(slices.Compact(numbers)) != count || numbers[0] != 1 || numbers[count-1] != int64(count) {
		t.Errorf("got %d rows, want each of %d once", rows.Len(), count)
	}
}

func TestRangesOutliveTheirIndexAndTheirRows(t *testing.T) {
	f := newFixture(t, `CREATE TABLE moved (n int, a text COLLATE "en-x-icu" CONSTRAINT old PRIMARY KEY);
		INSERT INTO moved SELECT g, `+words+` || g FROM generate_series(1, 100) g`)
	table := f.describe("moved", 1)
	first, err := f.NextChunk(t.Context(), table, "", 40)
	testbed.Must(t, err)
	f.server.Exec(t, `ALTER TABLE moved DROP CONSTRAINT old; CREATE UNIQUE INDEX ON moved (a COLLATE "C" DESC)`)
	later := connect(t, "shop")
	all := later.read(table, first)
	f.server.Exec(t, "DELETE FROM moved WHERE n = "+strconv.FormatInt(all.Columns[0].Ints[39], 10))
	rest := later.copyAll(table, first.Through, 25)
	all.AppendRange(rest, 0, rest.Len())
	wantEachOnce(t, all, 100)
}

func TestPartitionsAreReadAndHeirsAreNot(t *testing.T) {
	f := newFixture(t, `CREATE TABLE whole (n int PRIMARY KEY) PARTITION BY HASH (n);
		CREATE TABLE half0 PARTITION OF whole FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE half1 PARTITION OF whole FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO whole SELECT generate_series(1, 100);
		CREATE TABLE "a ""b"".c" (gone int, "t" int PRIMARY KEY, "$1; --" int GENERATED ALWAYS AS (t * 2) STORED);
		ALTER TABLE "a ""b"".c" DROP gone; CREATE TABLE heir () INHERITS ("a ""b"".c");
		INSERT INTO "a ""b"".c" VALUES (1), (3); INSERT INTO heir VALUES (2)`)
	wantEachOnce(t, f.copyAll(f.describe("whole", 0), "", 25), 100)
	if got := f.copyAll(f.describe(`a "b".c`, 0), "", 1).Columns[1].Ints; !slices.Equal(got, []int64{2, 6}) {
		t.Errorf("got %v, want the parent's generated values", got)
	}
}

func TestTableWithoutAnIndexIsOneRange(t *testing.T) {
	f := newFixture(t, "CREATE TABLE heap AS SELECT g AS n, g::text::citext AS a FROM generate_series(1, 5000) g")
	for _, table := range []*source.Table{f.describe("heap"), f.describe("heap", 1)} {
		keys, err := f.NextChunk(t.Context(), table, "", 10)
		testbed.Must(t, err)
		var sizes []int
		testbed.Must(t, f.ReadChunk(t.Context(), table, keys, func(batch *row.Batch) error {
			sizes = append(sizes, batch.Len())
			return nil
		}))
		if want := []int{row.BatchRows, row.BatchRows, 5000 - 2*row.BatchRows}; keys.Through != "" || !slices.Equal(sizes, want) {
			t.Errorf("got %+v in batches of %v", keys, sizes)
		}
	}
	table := f.describe("heap", 1)
	keys, found := row.NewBatch(row.Types(table.Fields)), row.NewBatch(row.Types(table.Fields))
	for _, key := range []string{"2", "absent", "1"} {
		keys.Ops = append(keys.Ops, row.Insert)
		keys.Columns[1].AppendBytes([]byte(key))
	}
	testbed.Must(t, f.ReadRows(t.Context(), table, keys, gather(found)))
	wantEachOnce(t, found, 2)
}

func BenchmarkReadChunk(b *testing.B) {
	const rows = 200_000
	f := newFixture(b, fmt.Sprintf(`CREATE TABLE IF NOT EXISTS sbtest (id int PRIMARY KEY, k int, c char(120), pad char(60));
		INSERT INTO sbtest SELECT g, g %% 9973, repeat(md5(g::text), 3), md5(g::text) FROM generate_series(1, %d) g ON CONFLICT DO NOTHING;
		VACUUM ANALYZE sbtest`, rows))
	table := f.describe("sbtest", 0)
	b.ReportAllocs()
	before := cpuTime(b)
	for b.Loop() {
		testbed.Must(b, f.ReadChunk(b.Context(), table, source.Range{}, func(*row.Batch) error { return nil }))
	}
	b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N*rows), "cpu-ns/row")
}

// cpuTime is that of this process, which leaves out the server's share of a read.
func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	testbed.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
