package e2e_test

import (
	"syscall"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestTablesJoinWithoutARestart(t *testing.T) {
	onEach(t, narrowed(mysqlAndPostgres, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		pattern := func(names string) testbed.Settings {
			return testbed.Settings{"source/tables": testbed.Pick(flavor, "shop.", "shop.public.") + names}
		}
		m := newMirror(t, startShop(t, flavor, counterTables(100, "in_steady", "staged", "unlisted")), pattern(`in_\.*`))
		m.must(m.Configure(testbed.Settings{"daemon/checkpoint.interval": "100ms"}))
		load := m.count("in_steady", "unlisted")
		daemon := m.startDaemon()
		m.awaitFresh(daemon, -1, "in_steady")

		m.exec(counterTables(100, "in_created"))
		m.awaitFresh(daemon, -2, "in_steady", "in_created")

		m.exec("ALTER TABLE staged RENAME TO in_renamed")
		m.awaitFresh(daemon, -3, "in_steady", "in_created", "in_renamed")
		m.assertHoldsOnly("in_steady", "in_created", "in_renamed")

		all := []string{"in_steady", "in_created", "in_renamed", "unlisted"}
		m.must(m.Configure(pattern(`(in_\.*|unlisted)`)))
		m.must(daemon.Signal(syscall.SIGHUP))
		m.awaitFresh(daemon, -4, all...)

		m.must(load.Stop())
		m.awaitFresh(daemon, -5, all...)
		m.must(daemon.Terminate())
		m.assertEqual(all...)
		m.assertCopiedOnce()
	})
}
