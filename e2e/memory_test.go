package e2e_test

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// memoryCeiling allows a daemon.memory of 64 MiB as much again twice: once for garbage that is
// not collected yet, and once for the binary and the runtime.
const memoryCeiling = 3 * 64 << 20

func assertSmall(t *testing.T, run testbed.Result) {
	t.Helper()
	t.Logf("peak memory: %d MiB", run.PeakRSS>>20)
	if run.PeakRSS > memoryCeiling && !testbed.Racing() {
		t.Errorf("with daemon.memory at 64 MiB the daemon took %d MiB", run.PeakRSS>>20)
	}
}

// The server returns these keys in an order that is not Paimon's, and they are more than fit in memory.
func TestManyBucketsAndACaseInsensitiveKeyInLittleMemory(t *testing.T) {
	onEach(t, narrowed(mysqls, testbed.MariaDB), func(t *testing.T, flavor testbed.Flavor) {
		source := startShop(t, flavor, `
			CREATE TABLE users (name VARCHAR(40) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT, bio VARCHAR(600));
			INSERT INTO users SELECT CONCAT(ELT(1 + i % 6, 'a', 'B', '_', 'é', 'Z', 'A'), i), i, REPEAT(SHA2(i, 512), 4)
				FROM `+testbed.Series(200_000))
		m := newMirror(t, source, testbed.Settings{"sink/table.properties.bucket": "16", "daemon/memory": "64MiB"})
		assertSmall(t, m.catchUp())
		m.exec(`UPDATE users SET name = UPPER(name) WHERE n % 7 = 0;
			UPDATE users SET bio = NULL WHERE n % 11 = 0;
			DELETE FROM users WHERE n % 13 = 0;`)
		assertSmall(t, m.catchUp())

		m.assertEqual("users")
		m.assertFoundByKey("users", source.Expected(t, m.database, "users"), 50)
		m.assertCopiedOnce()
	})
}

func TestTransactionLargerThanMemoryIsPublishedWhole(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MariaDB, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		const rows = 60_000 // of 4 KiB: more than memoryCeiling
		source := startShop(t, flavor, "CREATE TABLE pages (id INT PRIMARY KEY, body TEXT); INSERT INTO pages VALUES (0, 'old');")
		m := newMirror(t, source, testbed.Settings{"daemon/memory": "64MiB", "daemon/checkpoint.interval": "50ms"})
		m.catchUp()
		before, copied := source.Expected(t, m.database, "pages"), m.latestSnapshot("pages")

		// The bulk is shrunk again before the commit, which keeps the comparison cheap and
		// makes the result depend on the order of the spilled runs.
		m.exec(`BEGIN;
			DELETE FROM pages;
			INSERT INTO pages SELECT i, REPEAT(` + digestOfI(flavor) + `, 32) FROM ` + testbed.Series(rows) + `;
			UPDATE pages SET body = LEFT(body, 8) WHERE id % 10 <> 0;
			DELETE FROM pages WHERE id % 100 = 1;
			COMMIT;`)
		assertSmall(t, m.catchUp())

		after := source.Expected(t, m.database, "pages")
		for id := copied; id <= m.latestSnapshot("pages"); id++ {
			got := testbed.Java(t).ReadSnapshot(t, m.Warehouse, m.database, "pages", id)
			if err := testbed.Compare(got, after); err != nil && testbed.Compare(got, before) != nil {
				t.Errorf("snapshot %d is neither before the transaction nor after it: %v", id, err)
			}
		}
		m.assertEqual("pages")
		m.assertCopiedOnce()
	})
}
