package commit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/catalog"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

var (
	must  = paimontest.Must
	table = paimon.TableName{Database: "db", Table: "t"}
)

// stoppedClock never waits.
type stoppedClock struct{}

func (stoppedClock) Now() time.Time { return time.Unix(1_700_000_000, 0) }

func (stoppedClock) After(time.Duration) <-chan time.Time {
	now := make(chan time.Time)
	close(now)
	return now
}

func committer(store storage.Store, user string) *Committer {
	return New(Options{Store: store, Catalog: catalog.NewFilesystem(store), Clock: stoppedClock{}, User: user})
}

func intSchema(t *testing.T, id int64, options ...string) *paimon.Schema {
	schema := paimontest.NewSchema(t, 1, "INT")
	schema.ID = id
	for pair := range slices.Chunk(options, 2) {
		schema.Options[pair[0]] = pair[1]
	}
	return schema
}

// file describes a data file of ten rows, which no test here opens.
func file(name string, level int, minKey, maxKey int64) paimon.Entry {
	keys := row.NewBatch([]row.Type{{Kind: row.Int}})
	keys.Columns[0].AppendInt(minKey)
	keys.Columns[0].AppendInt(maxKey)
	return paimon.Entry{TotalBuckets: 1, File: paimon.DataFile{
		Name: name, Level: level, RowCount: 10, MinKey: paimon.SerializeRow(keys, []int{0}, 0), MaxKey: paimon.SerializeRow(keys, []int{0}, 1),
	}}
}

func files(entries ...paimon.Entry) []paimon.Entry { return entries }

// record completes a change as a checkpoint would.
func record(t *testing.T, c *Committer, change Change) Change {
	t.Helper()
	var err error
	if change.Table == (paimon.TableName{}) {
		change.Table = table
	}
	change.After, err = c.LatestID(t.Context(), change.Table)
	must(t, err)
	if change.Checkpoint == 0 {
		change.Checkpoint = change.After + 1
	}
	return change
}

func publish(t *testing.T, c *Committer, change Change) {
	t.Helper()
	must(t, c.Publish(t.Context(), record(t, c, change)))
}

// history gives a line for each snapshot, from the stored files alone.
func history(t *testing.T, store storage.Store) []string {
	t.Helper()
	tables := catalog.NewFilesystem(store)
	latest, err := tables.LatestSnapshot(t.Context(), table)
	must(t, err)
	var lines []string
	for id := range snapshotID(latest) {
		snapshot, err := tables.Snapshot(t.Context(), table, id+1)
		must(t, err)
		entries, err := paimon.LiveEntries(t.Context(), store, table, snapshot)
		must(t, err)
		line := fmt.Sprintf("%s %s schema=%d", snapshot.CommitUser, snapshot.CommitKind, snapshot.SchemaID)
		for _, entry := range entries {
			line += fmt.Sprintf(" %s@%d", entry.File.Name, entry.File.Level)
		}
		if snapshot.TotalRecordCount != 10*int64(len(entries)) {
			t.Fatalf("%s: counts %d rows", line, snapshot.TotalRecordCount)
		}
		lines = append(lines, line)
	}
	return lines
}

func wantHistory(t *testing.T, store storage.Store, want ...string) {
	t.Helper()
	if got := history(t, store); !slices.Equal(got, want) {
		t.Fatalf("history:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
