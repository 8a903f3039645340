package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestExpiryBoundsTheWarehouse(t *testing.T) {
	onEach(t, narrowed([]testbed.Flavor{testbed.MariaDB, testbed.Postgres}, testbed.MariaDB), func(t *testing.T, flavor testbed.Flavor) {
		// Without expiry each checkpoint would leave a file or more in every one of these folders.
		const checkpoints, mostFiles = 300, 150
		bank := bank{flavor, 1000}
		m := newMirror(t, startShop(t, flavor, bank.schema()), testbed.Settings{
			"sink/table.properties.snapshot.num-retained.min": "3",
			"sink/table.properties.snapshot.num-retained.max": "5",
			"daemon/checkpoint.interval":                      "20ms",
		})
		load := bank.open(m)
		daemon := m.startDaemon()
		m.awaitStreaming(daemon)
		m.awaitCheckpoints(daemon, checkpoints)
		m.must(load.Stop())
		m.awaitEqual(daemon, "accounts")
		m.must(daemon.Terminate())

		table := testbed.TableDir(m.Warehouse, m.database, "accounts")
		for _, dir := range []string{
			filepath.Join(table, "snapshot"), filepath.Join(table, "manifest"), filepath.Join(table, "bucket-0"),
			filepath.Join(m.Warehouse, "_cdc_sinkd"),
		} {
			files := len(filesUnder(t, dir))
			t.Logf("%d files in %s", files, filepath.Base(dir))
			if files == 0 || files > mostFiles {
				t.Errorf("%s has %d files after %d checkpoints, want 1 to %d", dir, files, checkpoints, mostFiles)
			}
		}
		if kept := m.snapshots("accounts"); len(kept) < 3 {
			t.Errorf("snapshots %v are kept, want at least 3", kept)
		}
		bank.audit(m)

		// What is left of the records is enough to go on from.
		m.exec("UPDATE accounts SET transfers = transfers + 1")
		m.catchUp()
		bank.audit(m)
		m.assertCopiedOnce()
	})
}
