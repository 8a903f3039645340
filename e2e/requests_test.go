package e2e_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// ask runs a verb on a table, and ends the test unless it exits with 0 and prints the words.
func (m *mirror) ask(verb, table, words string) {
	m.t.Helper()
	if result := m.expectExit(testbed.ExitDone, verb, m.File, m.database+"."+table); !bytes.Contains(result.Stdout, []byte(words)) {
		m.t.Fatalf("want %q, but %s", words, result)
	}
}

// assertNoLitter looks for what requests and verify may leave behind.
func (m *mirror) assertNoLitter() {
	m.t.Helper()
	for _, path := range filesUnder(m.t, m.Dir) {
		if name := filepath.Base(path); strings.HasPrefix(name, "request-") || strings.HasPrefix(name, "ping-") || strings.Contains(path, "cdc-sinkd-verify-") {
			m.t.Errorf("%s is left behind", path)
		}
	}
}

func TestAPausedTableWithholdsItsSnapshots(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MariaDB), func(t *testing.T, flavor testbed.Flavor) {
		b := bank{flavor, 200}
		m := newMirror(t, startShop(t, flavor, b.schema()), testbed.Settings{"daemon/checkpoint.interval": "200ms"})
		daemon := m.startDaemon()
		m.awaitStreaming(daemon)
		load := b.open(m)

		m.ask("pause", "accounts", "Paused")
		withheldAt := m.latestSnapshot("accounts")
		assertWithheld := func() {
			t.Helper()
			m.awaitSnapshots(daemon, "ledger", 3)
			if state, latest := m.tableStatus("accounts").State, m.latestSnapshot("accounts"); state != "paused" || latest != withheldAt {
				t.Fatalf("accounts is %s at snapshot %d, want it paused at %d", state, latest, withheldAt)
			}
		}
		assertWithheld()
		m.crash(daemon)
		daemon = m.startDaemon()
		assertWithheld()
		m.must(load.Stop())
		m.assertVerdicts(m.verify(testbed.ExitDone), "accounts skipped", "ledger equal")

		m.ask("resume", "accounts", "Resumed")
		m.awaitEqual(daemon, "accounts")
		m.must(daemon.Terminate())
		m.assertEqual("accounts", "ledger")
		m.assertCopiedOnce()
		m.assertNoLitter()
	})
}

func TestReadersSeeTheOldTableDuringAResync(t *testing.T) {
	onEach(t, narrowed(sources, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		b := bank{flavor, 600}
		m := newMirror(t, startShop(t, flavor, b.schema()), testbed.Settings{"daemon/checkpoint.interval": "500ms"})
		m.catchUp()
		m.must(m.Configure(testbed.Settings{"daemon/copy.max-rows-per-second": "200"}))
		daemon, load := m.startDaemon(), b.open(m)
		m.awaitSnapshots(daemon, "ledger", 1)

		m.ask("resync", "accounts", "Copying")
		m.awaitStatus(daemon, "a second copy", func(s testbed.Status) bool {
			if seen, err := m.Scan(m.database, "accounts"); err != nil || len(seen.Rows) != b.accounts {
				t.Fatalf("a reader sees %d accounts (%v), want %d", len(seen.Rows), err, b.accounts)
			}
			return s.Streaming() && s.Table(m.database+".accounts").Copies == 2
		})
		m.must(load.Stop())
		m.must(daemon.Terminate())
		m.catchUp()
		b.audit(m)
		m.assertCopies("accounts", 2)
		m.assertCopies("ledger", 1)
		m.assertNoLitter()
	})
}

func TestRequestsWaitForTheNextRun(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.MariaDB, notesTable), nil)
	m.catchUp()
	if result := m.expectExit(testbed.ExitFailed, "pause", m.File, "shop.notes", "shop.nots"); !bytes.Contains(result.Stderr, []byte("did you mean shop.notes?")) {
		t.Errorf("want a suggestion, but %s", result)
	}
	m.assertNoLitter()

	for _, verb := range []string{"pause", "resync", "resume"} {
		m.ask(verb, "notes", "The next run will "+verb)
	}
	m.exec("DELETE FROM notes WHERE id = 2")
	for range 2 {
		m.catchUp()
		m.assertCopies("notes", 2)
		m.assertNoLitter()
	}
	m.assertEqual("notes")
}
