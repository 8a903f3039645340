package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// No update touches a body, so after its insert the log never has it again.
func TestLargeValuesSurviveUpdatesOfOtherColumns(t *testing.T) {
	t.Parallel()
	const rows, body = 300, "repeat(md5(i::text), 3200)"
	source := startShop(t, testbed.Postgres, fmt.Sprintf(`CREATE TABLE articles (id int PRIMARY KEY, number int, views int, body text);
		ALTER TABLE articles ALTER body SET STORAGE EXTERNAL;
		INSERT INTO articles SELECT i, i, 0, %s FROM %s`, body, testbed.Series(rows)))
	m := newMirror(t, source, testbed.Settings{
		"sink/table.properties.bucket":    "3",
		"daemon/checkpoint.interval":      "200ms",
		"daemon/copy.max-rows-per-second": "60",
	})
	load := source.StartLoad(1, 20*time.Millisecond, func(random *rand.Rand) []string {
		change := []string{"views = views + 1", "id = -id"}[random.IntN(2)]
		return []string{fmt.Sprintf("UPDATE articles SET %s WHERE number = %d", change, 1+random.IntN(rows))}
	})
	t.Cleanup(func() { _ = load.Stop() }) // for a test that fails early

	daemon := m.startDaemon()
	m.awaitState(daemon, "articles", "copying")
	m.awaitCheckpoints(daemon, 2)
	m.crash(daemon)
	if got := m.tableStatus("articles"); got.State != "copying" || load.Committed() == 0 {
		t.Fatalf("want a kill during a busy copy, but after %d updates the table was %+v", load.Committed(), got)
	}
	daemon = m.startDaemon()
	m.awaitStreaming(daemon)
	m.awaitSnapshots(daemon, "articles", 2)
	m.must(load.Stop())
	m.exec(`BEGIN;
		INSERT INTO articles SELECT i, i, 0, ` + body + ` FROM generate_series(1001, 1010) i;
		UPDATE articles SET views = 1 WHERE id > 1000;
		UPDATE articles SET id = id + 1000 WHERE id > 1005;
		COMMIT`)
	m.awaitEqual(daemon, "articles")
	m.crash(daemon)

	m.must(os.RemoveAll(m.StateDir))
	m.exec("UPDATE articles SET views = -1; UPDATE articles SET id = id + 10000 WHERE number % 2 = 0")
	m.catchUp()
	m.assertEqual("articles")
	m.assertCopiedOnce()
}
