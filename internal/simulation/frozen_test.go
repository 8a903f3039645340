package simulation

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// stepsToFreezeAt must all be among the calls of leadUntil.
var stepsToFreezeAt = []string{
	"link /_cdc_sinkd/p/checkpoint-", "remove /_cdc_sinkd/p/checkpoint-", "create /db.db/a/bucket-0/data-", "link /db.db/a/schema/schema-",
	"create /db.db/a/manifest/", "link /db.db/a/snapshot/snapshot-", "rename /db.db/a/snapshot/LATEST", "rename /db.db/a/snapshot/EARLIEST",
	"remove /db.db/a/bucket-0/data-", "remove /db.db/a/manifest/", "remove /db.db/a/snapshot/snapshot-",
}

// leadUntil has a leader copy a table, commit, compact, expire and copy again, but freezes it
// before its call of that number. It returns the calls made.
func (w *world) leadUntil(frozenAt int) (calls []string) {
	w.createTables(setup{
		tables: []string{"a"}, cluster: true, bufferBytes: 1 << 20, patience: time.Minute,
		tableOptions: map[string]string{
			"bucket": "1", "num-sorted-run.compaction-trigger": "2", "manifest.merge-min-count": "3",
			"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1",
		},
	})
	old := w.startDaemon()
	w.beforeCall = func(c *call) bool {
		if old.frozen = len(calls) == frozenAt; !old.frozen {
			calls = append(calls, c.kind+" "+c.subject)
		}
		return !old.frozen
	}
	defer func() { w.beforeCall = nil }()
	for round := 0; round < 4 && !old.frozen; round++ {
		if w.transact(); round == 3 {
			w.mirrors["a"].excused = true
			w.db.commit(func(tx *transaction) { w.db.redefine(tx, "a", true) })
		}
		w.await("the first leader had caught up", func() bool { return old.frozen || w.caughtUp() })
	}
	w.runFor(interval)
	return calls
}

// readable has every file by which a reader finds rows. Hints are checked at each step.
func (w *world) readable() map[string]*inode {
	files := map[string]*inode{}
	for _, folder := range []string{"snapshot", "schema"} {
		for name, file := range w.disk.root.find("db.db/a/" + folder).entries {
			if strings.HasPrefix(name, folder+"-") {
				files[name] = file
			}
			if id, isSnapshot := snapshotID(name); isSnapshot {
				for _, path := range w.mirrors["a"].seen[id].uses {
					files[path] = w.disk.root.find(path)
				}
			}
		}
	}
	return files
}

func (w *world) wakeAfterSuccessor(pause time.Duration) {
	old, first := w.leader, w.latestID("a")
	w.startDaemon()
	for w.failure == nil && w.latestID("a") < first+6 {
		w.transact()
		w.await("the successor had caught up", w.caughtUp)
	}
	w.now = w.now.Add(pause)
	w.runFor(10 * interval)
	if w.failure != nil {
		return
	}
	if records := w.disk.root.find(checkpoint.Folder(pipelineID)).names(); old.mirror != nil &&
		slices.Contains(records, "checkpoint-"+position(old.mirror.Report().Checkpoint+2).String()) {
		w.fail("the successor has not deleted the old leader's records: %v", records)
	}
	expired := w.snapshotFolder("a").entries["snapshot-"+position(first+2).String()] == nil
	if w.unwatched = pause > checkpoint.MaxPause; expired != w.unwatched {
		w.fail("after %v, the successor's early snapshots have expired: %t", pause, expired)
	}

	before, latest := w.readable(), w.latestID("a")
	w.leader.frozen, old.frozen = true, false
	w.await("the old leader had exited", func() bool { return old.exited })
	after := w.readable()
	// It may finish expiring what was due before the take-over.
	maps.DeleteFunc(before, func(name string, _ *inode) bool {
		id, isSnapshot := snapshotID(name)
		return after[name] == nil && (isSnapshot && id < first || !isSnapshot && !w.usedFrom(first, name))
	})
	maps.DeleteFunc(after, func(_ string, file *inode) bool { return file == nil })
	if !maps.EqualFunc(before, after, func(a, b *inode) bool { return string(a.data) == string(b.data) }) || w.hintedID("a") != latest {
		w.fail("the old leader changed\n%v into\n%v, with the hint at %d", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)), w.hintedID("a"))
	}
	w.unwatched, w.leader.frozen = false, false
	w.transact()
	w.finish()
}

// usedFrom reports whether a snapshot of that id, or a later one, needs a file.
func (w *world) usedFrom(first int64, path string) bool {
	m := w.mirrors["a"]
	for id := first; id <= m.latest; id++ {
		if slices.Contains(m.seen[id].uses, path) {
			return true
		}
	}
	return strings.HasPrefix(path, "schema-")
}

// Within the hold, every step after the waking is checked. Past it, a stale snapshot or hint may
// show for a moment, and only what the old leader leaves behind is checked.
func TestFrozenLeaderChangesNothingSoak(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var calls []string
		simulate(*firstSeed, nil, func(w *world) { calls = w.leadUntil(-1) })
		tookOver := slices.IndexFunc(calls, func(c string) bool { return strings.HasPrefix(c, "link /_cdc_sinkd/") })
		for _, step := range stepsToFreezeAt {
			if !slices.ContainsFunc(calls, func(c string) bool { return strings.HasPrefix(c, step) }) {
				t.Fatalf("the leader never comes to %q", step)
			}
		}
		for at := tookOver + 1; at < len(calls); at++ {
			// The short form freezes it only before the calls that publish something.
			if !testbed.Soaking() && !strings.HasPrefix(calls[at], "link ") && !strings.HasPrefix(calls[at], "rename ") {
				continue
			}
			for _, pause := range []time.Duration{checkpoint.MaxPause - time.Minute, 2 * checkpoint.MaxPause} {
				w := simulate(*firstSeed, nil, func(w *world) {
					w.leadUntil(at)
					w.wakeAfterSuccessor(pause)
				})
				if w.failure != nil {
					t.Fatalf("frozen for %v before call %d, %s: %v\n%s", pause, at, calls[at], w.failure, lines(w.trace[max(0, len(w.trace)-60):]))
				}
			}
		}
		t.Logf("the leader made %d calls", len(calls))
	})
}
