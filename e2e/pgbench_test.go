package e2e_test

import (
	"fmt"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestPgbenchIsCopiedUnderLoadThroughKillsSoak(t *testing.T) {
	t.Parallel()
	pgbench := testbed.Pgbench{Server: testbed.Start(t, testbed.Postgres), Scale: testbed.Scale(2, 10)}
	m := newMirror(t, pgbench.Server, testbed.Settings{
		"sink/table.properties.bucket":    "4",
		"daemon/checkpoint.interval":      "200ms",
		"daemon/copy.max-rows-per-second": fmt.Sprint(5000 * pgbench.Scale),
	})
	m.must(pgbench.Prepare())
	load, err := pgbench.Start(300)
	m.must(err)
	defer load.Kill()

	m.killOften("pgbench_accounts")
	if !load.Running() {
		t.Fatal("pgbench ended early")
	}
	load.Kill()
	m.exec("BEGIN; LOCK pgbench_accounts; COMMIT") // outlasts a COMMIT that pgbench had already sent
	m.expectExit(testbed.ExitTableFault, "run", m.File, "--until-caught-up")

	m.assertParked("pgbench_history", "key")
	for _, table := range []string{"pgbench_accounts", "pgbench_branches", "pgbench_tellers"} {
		m.assertEqual(table)
		m.assertCopies(table, 1)
	}
}
