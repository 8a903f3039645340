package testbed_test

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestServerKeepsDataAndAccountsAcrossARestart(t *testing.T) {
	testbed.EachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		server := testbed.Start(t, flavor)
		server.Exec(t, "CREATE DATABASE shop; CREATE TABLE shop.t (id INT PRIMARY KEY); INSERT INTO shop.t VALUES (7);")
		const query = "SELECT id, @@log_bin, @@binlog_format FROM shop.t"
		rows, err := server.Query(query)
		testbed.Must(t, err)
		if got := rows[0]; got[0] != "7" || got[1] != "1" || got[2] != "ROW" {
			t.Errorf("%s = %v, want 7, 1 and ROW", query, got)
		}

		server.Restart(t, "--skip-log-bin")
		rows, err = server.Query(query)
		testbed.Must(t, err)
		if got := rows[0]; got[0] != "7" || got[1] != "0" {
			t.Errorf("after a restart without a binlog, %s = %v, want 7 and 0", query, got)
		}
		conn, err := client.Connect(server.Addr(), testbed.User, testbed.Password, "shop")
		testbed.Must(t, err)
		defer conn.Close()
		if _, err := conn.Execute("DELETE FROM t"); err == nil {
			t.Error("the pipeline's account may write")
		}
	})
}

func TestPostgresKeepsDataAndTakesNewFlagsAtARestart(t *testing.T) {
	for _, flavor := range []testbed.Flavor{testbed.Postgres, testbed.PostgresLatest} {
		t.Run(string(flavor), func(t *testing.T) {
			server := testbed.Start(t, flavor)
			server.Exec(t, `CREATE EXTENSION hstore; CREATE TABLE t (id text COLLATE "en-x-icu"); INSERT INTO t VALUES (7);`)
			const query = "SELECT concat_ws(' ', id, tableowner, current_setting('wal_level')) FROM t, pg_tables WHERE tablename = 't'"
			for _, want := range []string{"7 cdc logical", "7 cdc replica"} {
				rows, err := server.Query(query)
				testbed.Must(t, err)
				if rows[0][0] != want {
					t.Errorf("%s = %v, want %s", query, rows, want)
				}
				server.Restart(t, "-c", "wal_level=replica")
			}
		})
	}
}
