package e2e_test

import (
	"fmt"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const retainedWAL = "cdc_sinkd_retained_wal_bytes"

func TestSlotAdvancesWhileOnlyOtherTablesAreBusy(t *testing.T) {
	t.Parallel()
	const busyBytes = 200 << 20
	const halfOfIt = `CREATE SCHEMA other; CREATE TABLE other.bulk (body text); ALTER TABLE other.bulk ALTER body SET STORAGE EXTERNAL;
		INSERT INTO other.bulk SELECT repeat('x', 1 << 20) FROM generate_series(1, 100)`
	m := newMirror(t, startShop(t, testbed.Postgres, notesTable), testbed.Settings{"daemon/checkpoint.interval": "200ms"})
	metrics := m.serveMetrics()
	daemon := m.startDaemon()
	m.awaitStreaming(daemon)

	// An open transaction makes the slot retain the WAL for a while, which the metric has to show.
	holder := m.begin("CREATE TEMPORARY TABLE held ()")
	const walEnd = "SELECT pg_current_wal_lsn() - '0/0'"
	start := m.queryInt(walEnd)
	m.source.ExecIn(t, "shop", halfOfIt)
	m.source.ExecIn(t, "postgres", halfOfIt)
	end := m.queryInt(walEnd)
	if end-start < busyBytes {
		t.Fatalf("only %d bytes of WAL were written", end-start)
	}

	// The count starts once the server has decoded it all, since that takes what the machine makes it take.
	m.awaitTrue(daemon, fmt.Sprintf("SELECT sent_lsn - '0/0' >= %d FROM pg_stat_replication", end))
	limit := m.status().Checkpoint + 3
	m.must(daemon.Await(func() error {
		checkpoint := m.status().Checkpoint
		err := m.expectTrue(fmt.Sprintf("SELECT confirmed_flush_lsn - '0/0' >= %d FROM pg_replication_slots", end))
		if err != nil && checkpoint > limit {
			t.Fatalf("three checkpoints later, %v", err)
		}
		return err
	}))
	m.awaitMetric(daemon, metrics, retainedWAL, busyBytes)

	holder.Close()
	m.must(daemon.Await(func() error {
		m.source.ExecIn(t, "shop", "CHECKPOINT")
		return m.expectTrue(fmt.Sprintf("SELECT min(name) >= pg_walfile_name('0/0'::pg_lsn + %d) FROM pg_ls_waldir()", end))
	}))
	m.must(daemon.Await(func() error {
		retained, err := metrics.Sum(retainedWAL)
		if err == nil && retained > busyBytes/10 {
			err = fmt.Errorf("%s is still %v", retainedWAL, retained)
		}
		return err
	}))
	m.must(daemon.Terminate())
	m.assertEqual("notes")
	m.assertCopiedOnce()
}

func TestLostSlotIsReportedAndHealed(t *testing.T) {
	for name, lose := range map[string]string{
		"dropped":  "SELECT pg_drop_replication_slot('cdc_sinkd')",
		"advanced": "SELECT pg_replication_slot_advance('cdc_sinkd', pg_current_wal_lsn())",
		"invalidated": `RESET ROLE; SELECT pg_switch_wal(); CREATE TEMPORARY TABLE a (); SELECT pg_switch_wal();
			CREATE TEMPORARY TABLE b (); SELECT pg_switch_wal(); CHECKPOINT`,
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, narrowed(postgreses, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
				m := newMirror(t, startShop(t, flavor, notesTable, "--max_slot_wal_keep_size=16MB"), nil)
				m.catchUp()
				m.must(m.expectTrue("SELECT count(*) = 1 FROM pg_replication_slots"))
				m.exec("DELETE FROM notes WHERE id = 1; UPDATE notes SET body = 'missed' WHERE id = 2;" + lose)
				m.exec("INSERT INTO notes VALUES (4, 'later')")
				assertExplains(t, m.catchUp(), "slot.*cdc_sinkd", "cop(y|ied)")
				m.assertEqual("notes")

				m.exec("DELETE FROM notes WHERE id = 3")
				m.catchUp()
				m.assertEqual("notes")
				m.assertCopies("notes", 2)
			})
		})
	}
}

func TestSlotFailsOverWhereTheServerCan(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.PostgresLatest, notesTable), nil)
	m.catchUp()
	m.must(m.expectTrue("SELECT failover FROM pg_replication_slots"))
}

func TestTeardownRemovesOnlyTheSlotAndThePublication(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.Postgres, notesTable+
		"CREATE PUBLICATION neighbour; SELECT pg_create_logical_replication_slot('neighbour', 'pgoutput')"), nil)
	const both = `SELECT (SELECT string_agg(slot_name, ' ' ORDER BY slot_name) FROM pg_replication_slots) = '%[1]s'
		AND (SELECT string_agg(pubname, ' ' ORDER BY pubname) FROM pg_publication) = '%[1]s'`
	m.expectExit(testbed.ExitDone, "check", m.File)
	m.must(m.expectTrue(fmt.Sprintf(both, "neighbour")))

	daemon := m.startDaemon()
	m.awaitStreaming(daemon)
	m.expectExit(testbed.ExitFailed, "teardown", m.File)
	m.must(daemon.Terminate())
	m.must(m.expectTrue(fmt.Sprintf(both, "cdc_sinkd neighbour")))

	for range 2 { // the second finds nothing to do
		m.expectExit(testbed.ExitDone, "teardown", m.File)
		m.must(m.expectTrue(fmt.Sprintf(both, "neighbour")))
	}
	m.assertEqual("notes")
}

// begin leaves a transaction open on Postgres.
func (m *mirror) begin(statements string) testbed.PostgresSession {
	m.t.Helper()
	session, err := m.source.DialPostgres("")
	m.must(err)
	m.t.Cleanup(session.Close)
	_, err = session.Query("BEGIN; " + statements)
	m.must(err)
	return session
}

// expectTrue returns an error unless Postgres answers with one row that is true.
func (m *mirror) expectTrue(query string) error {
	rows, err := m.source.Query(query)
	if err == nil && (len(rows) != 1 || rows[0][0] != "t") {
		err = fmt.Errorf("%s gives %v, want true", query, rows)
	}
	return err
}

func (m *mirror) awaitTrue(daemon *testbed.Command, query string) {
	m.t.Helper()
	m.must(daemon.Await(func() error { return m.expectTrue(query) }))
}
