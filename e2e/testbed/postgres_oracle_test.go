package testbed_test

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestPostgresOracleFollowsTheManual(t *testing.T) {
	server := testbed.Start(t, testbed.Postgres)
	server.Exec(t, `CREATE DOMAIN price AS numeric(5, -2);
		CREATE TABLE t (id int PRIMARY KEY, code char(3) NOT NULL UNIQUE, prices price[], words text[], at timestamptz(3), f real);
		INSERT INTO t VALUES (1, 'a', '{{149},{NaN}}', ARRAY['x;', NULL, E'\\\t'], 'infinity', '-0');`)
	want := testbed.Table{
		Schema: testbed.Schema{Key: []string{"id"}, Columns: []testbed.Column{
			{Name: "id", Type: "INT NOT NULL"}, {Name: "code", Type: "STRING"}, {Name: "prices", Type: "ARRAY<DECIMAL(7, 0)>"},
			{Name: "words", Type: "ARRAY<STRING>"}, {Name: "at", Type: "TIMESTAMP(3) WITH LOCAL TIME ZONE"}, {Name: "f", Type: "FLOAT"},
		}},
		Rows: []testbed.Row{testbed.NewRow("1", "a  ", `[100;\N;]`, `[x\;;\N;\\\t;]`, "9999-12-31T23:59:59.999000", "80000000")},
	}
	testbed.Must(t, testbed.Compare(server.Expected(t, "public", "t"), want))

	server.Exec(t, "CREATE UNIQUE INDEX wider ON t (code, id); ALTER TABLE t REPLICA IDENTITY USING INDEX wider")
	testbed.Must(t, testbed.Compare(server.Expected(t, "public", "t"), want))

	server.Exec(t, "ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key")
	want.Key, want.Columns[0].Type, want.Columns[1].Type = []string{"code"}, "INT", "STRING NOT NULL"
	testbed.Must(t, testbed.Compare(server.Expected(t, "public", "t"), want))
}
