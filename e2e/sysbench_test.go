package e2e_test

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestSysbenchTablesAreCopiedUnderLoadSoak(t *testing.T) {
	onEach(t, narrowed(mysqls, testbed.MySQL), func(t *testing.T, flavor testbed.Flavor) {
		sysbench := testbed.Sysbench{Server: testbed.Start(t, flavor), Tables: 4, RowsPerTable: testbed.Scale(25_000, 250_000)}
		m := newMirror(t, sysbench.Server, testbed.Settings{
			"sink/table.properties.bucket": "4",
			"daemon/checkpoint.interval":   "1s",
		})
		m.must(sysbench.Prepare())
		load, err := sysbench.Start()
		m.must(err)
		defer load.Kill()

		daemon := m.startDaemon()
		m.awaitStreaming(daemon)
		m.awaitSnapshots(daemon, "sbtest1", 2) // so the load does write
		m.must(daemon.Terminate())
		if !load.Running() {
			t.Fatal("sysbench ended early")
		}
		load.Kill()
		awaitOpenTransactions(m)
		m.catchUp()

		m.assertEqual(sysbench.TableNames()...)
		m.assertFoundByKey("sbtest1", m.source.Expected(t, m.database, "sbtest1"), 50)
		m.assertCopiedOnce()
	})
}

// awaitOpenTransactions outlasts a COMMIT that a killed client had already sent.
func awaitOpenTransactions(m *mirror) {
	m.t.Helper()
	m.exec("LOCK TABLES sbtest1 WRITE, sbtest2 WRITE, sbtest3 WRITE, sbtest4 WRITE")
}
