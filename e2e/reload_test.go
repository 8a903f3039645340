package e2e_test

import (
	"regexp"
	"syscall"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func assertLogged(t *testing.T, result testbed.Result, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(result.Stderr) {
			t.Errorf("want %#q in the log, but %s", pattern, result)
		}
	}
}

func TestSIGHUPAddsATableAndSurvivesBadFiles(t *testing.T) {
	onEach(t, narrowed([]testbed.Flavor{testbed.MariaDB, testbed.Postgres}, testbed.MariaDB), func(t *testing.T, flavor testbed.Flavor) {
		prefix := testbed.Pick(flavor, "shop.", "shop.public.")
		good := testbed.Settings{
			"source/tables": prefix + "notes", "source/password": testbed.Password,
			"daemon/id": "shop", "daemon/checkpoint.interval": "100ms",
		}
		m := newMirror(t, startShop(t, flavor, notesTable+"; CREATE TABLE added (id INT PRIMARY KEY); INSERT INTO added VALUES (1);"), good)
		metrics := m.serveMetrics()
		daemon := m.startDaemon()
		m.awaitEqual(daemon, "notes")

		const refused = `cdc_sinkd_reloads_total\{result="refused"\}`
		for i, bad := range []testbed.Settings{{"daemon/checkpoint.interval": "soon"}, {"daemon/id": "other"}, {"source/password": "wrong"}} {
			m.must(m.Configure(bad))
			m.must(daemon.Signal(syscall.SIGHUP))
			m.awaitMetric(daemon, metrics, refused, float64(i+1))
			m.must(m.Configure(good))
		}
		m.exec("UPDATE notes SET body = 'as before' WHERE id = 1")
		m.awaitEqual(daemon, "notes")

		m.must(m.Configure(testbed.Settings{"source/tables": prefix + `\.*`}))
		m.must(daemon.Signal(syscall.SIGHUP))
		m.exec("UPDATE notes SET body = 'reloaded' WHERE id = 2")
		m.awaitEqual(daemon, "added")
		m.awaitEqual(daemon, "notes")
		m.must(daemon.Terminate())
		result, err := daemon.Result()
		m.must(err)
		assertLogged(t, result, "not reloaded.*is not a duration", "not reloaded.*cannot change daemon.id", "not reloaded.*password")
		m.assertEqual("notes", "added")
		m.assertCopiedOnce()
	})
}
