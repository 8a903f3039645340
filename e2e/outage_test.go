package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func namesAFullDisk(s testbed.LiveStatus) bool { return strings.Contains(s.Problem, "no space left") }

// awaitProblem polls the status verb until it shows a problem with the text, or with "" none.
func (m *mirror) awaitProblem(daemon *testbed.Command, text string) {
	m.t.Helper()
	m.must(daemon.Await(func() error {
		status, err := m.LiveStatus()
		if err == nil && (!strings.Contains(status.Problem, text) || text == "" && status.Problem != "" || !status.Streaming()) {
			err = fmt.Errorf("want the problem %q, but the status is %+v", text, status)
		}
		return err
	}))
}

func TestASingleDaemonOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.MariaDB, "CREATE TABLE files (id INT PRIMARY KEY, digest CHAR(128)); INSERT INTO files VALUES (0, '')"),
		testbed.Settings{"sink/table.properties.bucket": "32", "daemon/checkpoint.interval": "100ms"})
	disk := m.moveToSmallDisk()
	if disk == nil {
		t.Skip(testbed.ErrNoDisk)
	}
	metrics := m.serveMetrics()
	daemon := m.startDaemon()
	m.awaitEqual(daemon, "files")
	m.awaitProblem(daemon, "")
	dataFiles := func() (count int) {
		for _, file := range filesUnder(t, m.Warehouse) {
			count += strings.Count(file, "/bucket-")
		}
		return count
	}
	before := dataFiles()

	// There is room for about half of the 32 files of this transaction.
	m.must(disk.Fill(1 << 20))
	m.exec("INSERT INTO files SELECT i, SHA2(i, 512) FROM " + testbed.Series(30_000))
	m.awaitProblem(daemon, "no space left")
	m.awaitMetric(daemon, metrics, "cdc_sinkd_lag_seconds", 2)
	m.must(daemon.Await(func() error {
		if now := dataFiles(); now != before {
			return fmt.Errorf("%d files of failed attempts take up the disk", now-before)
		}
		return nil
	}))

	m.must(disk.Free())
	m.awaitEqual(daemon, "files")
	m.awaitProblem(daemon, "")
	m.must(daemon.Terminate())
	m.assertEqual("files")
	m.assertCopiedOnce()
}

func TestADaemonWaitsForASourceThatItHasReachedBefore(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.Postgres, notesTable), testbed.Settings{"daemon/checkpoint.interval": "100ms"})
	proxy := testbed.StartProxy(t, m.source.Addr())
	m.must(m.Configure(testbed.Settings{"source/port": fmt.Sprint(proxy.Port)}))
	metrics := m.serveMetrics()
	proxy.Cut()
	m.expectExit(testbed.ExitFailed, "run", m.File)
	proxy.Redirect(m.source.Addr())
	m.catchUp()

	proxy.Cut()
	m.exec("UPDATE notes SET body = 'unseen' WHERE id = 1")
	daemon := m.startDaemon()
	m.awaitProblem(daemon, "unavailable")
	m.awaitMetric(daemon, metrics, "cdc_sinkd_lag_seconds", 1)
	proxy.Redirect(m.source.Addr())
	m.awaitEqual(daemon, "notes")
	m.awaitProblem(daemon, "")
	m.assertCopiedOnce()
}
