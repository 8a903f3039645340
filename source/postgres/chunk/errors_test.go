package chunk

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func TestUnreadableTablesAreExplained(t *testing.T) {
	for _, c := range []struct{ name, change, want string }{
		{"policed", "ALTER TABLE policed ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", `ALTER ROLE "cdc" BYPASSRLS`},
		{"denied", "RESET ROLE; ALTER TABLE denied OWNER TO postgres", `GRANT SELECT ON "public"."denied" TO "cdc"`},
		{"dropped", "DROP TABLE dropped", source.ErrNoTable.Error()},
		{"swapped", "ALTER TABLE swapped RENAME TO former; CREATE TABLE swapped (LIKE former)", "another table has its name"},
		{"retyped", "ALTER TABLE retyped ALTER v TYPE real", "column v has another type"},
		{"replaced", "ALTER TABLE replaced DROP v, ADD v int", "another column has the name v"},
		{"narrowed", "ALTER TABLE narrowed DROP v", "must be copied again"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, "CREATE TABLE "+c.name+" (id int PRIMARY KEY, v int); INSERT INTO "+c.name+" VALUES (1, 1)")
			table := f.describe(c.name, 0)
			rows := f.read(table, source.Range{})
			f.server.Exec(t, c.change)
			for _, err := range []error{f.ReadChunk(t.Context(), table, source.Range{}, nil), f.ReadRows(t.Context(), table, rows, nil)} {
				wantError(t, err, "public."+c.name, c.want)
				if errors.Is(err, source.ErrUnavailable) {
					t.Errorf("%v would be tried again", err)
				}
			}
		})
	}
}

func TestLookupsGiveUpOnALock(t *testing.T) {
	f := newFixture(t, "CREATE TABLE locked (id int PRIMARY KEY); INSERT INTO locked VALUES (1)")
	table := f.describe("locked", 0)
	rows := f.read(table, source.Range{})
	locker, err := f.server.DialPostgres("")
	testbed.Must(t, err)
	defer locker.Close()
	_, err = locker.Query("BEGIN; LOCK TABLE locked")
	testbed.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	wantError(t, f.ReadRows(ctx, table, rows, nil), source.ErrUnavailable.Error(), "holds a lock on public.locked")
}

func TestBadKeysAndBounds(t *testing.T) {
	f := newFixture(t, "CREATE TABLE endless (day date PRIMARY KEY); INSERT INTO endless VALUES ('infinity')")
	table := f.describe("endless", 0)
	wantError(t, f.ReadChunk(t.Context(), table, source.Range{}, nil), "column day of public.endless", "could merge rows")
	for _, bound := range []source.Bound{"7", "1.0.0:a,1.0.0:b", "1.0.0:%", "0.0.0:a"} {
		_, err := f.NextChunk(t.Context(), table, bound, 1)
		wantError(t, err, "public.endless", "resync")
	}
	wantError(t, f.ReadChunk(t.Context(), table, source.Range{After: "1.0.0:a"}, nil), "operator class")
}

func TestInterruptedReadsFail(t *testing.T) {
	f := newFixture(t, "CREATE TABLE long AS SELECT g, repeat('x', 1000) FROM generate_series(1, 60000) g")
	table := f.describe("long")
	read := func(ctx context.Context, interrupt func() error) error {
		first := true
		return f.ReadChunk(ctx, table, source.Range{}, func(*row.Batch) error {
			if !first {
				return nil
			}
			first = false
			return interrupt()
		})
	}
	err := read(t.Context(), func() error { return io.ErrUnexpectedEOF })
	if !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, source.ErrUnavailable) {
		t.Errorf("got %v, want the caller's own error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := read(ctx, func() error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after a cancellation", err)
	}
	for _, stop := range []string{"pg_cancel_backend", "pg_terminate_backend"} {
		err = read(t.Context(), func() error {
			f.query("SELECT " + stop + "(pid) FROM pg_stat_activity WHERE application_name = 'cdc-sinkd'")
			return nil
		})
		if !errors.Is(err, source.ErrUnavailable) {
			t.Errorf("got %v after %s", err, stop)
		}
	}
	testbed.Must(t, read(t.Context(), func() error { return nil }))
}
