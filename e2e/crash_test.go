package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestEverySnapshotIsWholeThroughThirtyKills(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		const kills, throttledKills = 30, 10
		bank := bank{accounts: 20_000}
		m := newMirror(t, startShop(t, flavor, bank.schema()), testbed.Settings{
			"sink/table.properties.bucket":    "3",
			"daemon/checkpoint.interval":      "100ms",
			"daemon/copy.max-rows-per-second": "2000",
		})
		load := bank.open(m)

		killedCopying := 0
		for kill := range kills {
			if kill == throttledKills {
				m.must(m.Configure(testbed.Settings{"daemon/copy.max-rows-per-second": "0"}))
			}
			daemon := m.startDaemon()
			// Every other life first makes progress, however slow the machine; the rest may die recovering.
			switch {
			case kill == 0:
				m.awaitStatus(daemon, "a copy", func(s testbed.Status) bool { return s.Table("shop.accounts").State == "copying" })
			case kill%2 == 0 && kill < throttledKills:
				m.awaitCheckpoints(daemon, 2)
			case kill%2 == 0:
				m.awaitSnapshots(daemon, "accounts", 1)
			}
			time.Sleep(rand.N(500 * time.Millisecond))
			m.crash(daemon)

			if m.status().Table("shop.accounts").State == "copying" {
				killedCopying++
			}
			if kill%3 == 1 {
				m.must(os.RemoveAll(m.StateDir))
			}
		}
		m.must(load.Stop())
		m.catchUp()

		t.Logf("%d transactions, %d snapshots, %d kills during the copy", load.Committed(), len(m.snapshots("accounts")), killedCopying)
		if killedCopying == 0 {
			t.Error("no kill came during the copy")
		}
		bank.audit(m)
		m.assertCopiedOnce()
	})
}

func TestKilledCopyResumesWhereItWas(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		const rows, rowBytes = 400_000, 128
		const tableBytes = rows * rowBytes
		source := startShop(t, flavor, `CREATE TABLE files (id INT PRIMARY KEY, digest CHAR(128));
			INSERT INTO files SELECT i, SHA2(i, 512) FROM `+testbed.Series(rows))
		m := newMirror(t, source, testbed.Settings{
			"daemon/checkpoint.interval":      "100ms",
			"daemon/copy.max-rows-per-second": "50000",
		})

		start := bytesSent(m)
		daemon := m.startDaemon()
		m.must(daemon.Await(func() error {
			if sent := bytesSent(m) - start; sent < tableBytes*3/4 {
				return fmt.Errorf("the source has sent only %d of about %d bytes", sent, tableBytes)
			}
			return nil
		}))
		m.crash(daemon)
		if state := m.status().Table("shop.files").State; state != "copying" {
			t.Fatalf("the table was %s at the kill, want copying", state)
		}

		m.must(os.RemoveAll(m.StateDir))
		m.must(m.Configure(testbed.Settings{"daemon/copy.max-rows-per-second": "0"}))
		start = bytesSent(m)
		m.catchUp()
		if sent := bytesSent(m) - start; sent >= tableBytes {
			t.Errorf("the second run read %d bytes, which is the whole table of %d again", sent, tableBytes)
		}
		m.assertEqual("files")
		m.assertCopiedOnce()
	})
}

// bytesSent is the source's own count, so it does not rest on the daemon's word.
func bytesSent(m *mirror) int64 {
	m.t.Helper()
	rows, err := m.source.Query("SHOW GLOBAL STATUS LIKE 'Bytes_sent'")
	m.must(err)
	sent, err := strconv.ParseInt(rows[0][1], 10, 64)
	m.must(err)
	return sent
}

func TestSIGTERMTakesALastCheckpoint(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		m := newMirror(t, startShop(t, flavor, notesTable), testbed.Settings{"daemon/checkpoint.interval": "1h"})
		m.catchUp()
		metrics := m.serveMetrics()
		daemon := m.startDaemon()

		// The first row may go into a checkpoint taken at the start. The second can only wait.
		for n := 1; n <= 2; n++ {
			m.exec(fmt.Sprintf("INSERT INTO notes VALUES (%d, 'late')", 100+n))
			m.awaitMetric(daemon, metrics, "cdc_sinkd_rows_total", float64(n))
		}
		before := m.latestSnapshot("notes")
		m.must(daemon.Terminate())
		if m.latestSnapshot("notes") == before {
			t.Error("no snapshot followed SIGTERM")
		}
		m.assertEqual("notes")
		m.assertCopiedOnce()
	})
}
