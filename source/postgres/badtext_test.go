package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func TestBadTextLeavesThePublication(t *testing.T) {
	f := newFixture(t, testbed.Start(t, testbed.Postgres, "--autovacuum=off"))
	f.exec("SET ROLE postgres")
	f.exec("CREATE DATABASE raw ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0 OWNER cdc")
	f.source = f.open(func(o *Options) { o.Database = "raw" })
	run := func(sql string) {
		f.must(f.source.pool.Do(f.Context(), func(conn *pgx.Conn) error {
			_, err := conn.Exec(f.Context(), sql)
			return err
		}))
	}
	expectMember := func(table *source.Table, want bool) {
		t.Helper()
		if got := f.source.inspector.last.tables[table.ID].fingerprint[aspectMembership] != ""; got != want {
			t.Errorf("%s is published: %t, want %t", table.ID, got, want)
		}
	}
	run(`CREATE TABLE public.bad (id int PRIMARY KEY, v text); CREATE TABLE public.good (id int PRIMARY KEY);
		INSERT INTO public.bad VALUES (1, convert_from('\xff', 'SQL_ASCII'))`)
	bad, good := f.watch("bad"), f.watch("good")
	f.expectError(f.source.ReadChunk(f.Context(), bad, source.Range{}, func(*row.Batch) error { return nil }), "public.bad holds text")
	for _, watched := range [][]*source.Table{{bad, good}, {bad, good}, {good}, {good}} {
		if notices := f.inspect(watched...); notices != nil {
			t.Errorf("got %+v, which would start another copy at once", notices)
		}
	}
	expectMember(bad, false)
	expectMember(good, true)

	f.watch("bad")
	f.inspect(good)
	f.inspect(good)
	expectMember(bad, true)
}
