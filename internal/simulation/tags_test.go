package simulation

import (
	"context"
	"maps"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/commit"
)

var minutelyTags = map[string]string{"tag.automatic-creation": "watermark", "tag.creation-period-duration": "1 min", "tag.num-retained-max": "2"}

// skipMinutes moves only the source's clock, so that a short run has tags to cut.
func (w *world) skipMinutes() {
	w.db.lead += time.Duration(1+w.rng.IntN(2)) * time.Minute
	w.note(0, "SOURCE CLOCK AHEAD BY", w.db.lead)
}

// checkTags holds each of a table's tags to the source as of the end of its minute, and counts them.
func (w *world) checkTags(name string) (checked int) {
	ctx, r := context.Background(), w.reader(name)
	tags, err := r.catalog.Tags(ctx, r.table)
	if err != nil {
		w.fail("the tags of %s: %w", name, err)
	}
	for _, tag := range tags {
		start, err := time.Parse("200601021504", tag.Name)
		if err != nil {
			continue // it keeps what a copy has replaced
		}
		checked++
		schema, err := r.schema(ctx, tag.Snapshot.SchemaID)
		var got table
		if err == nil {
			got, _, err = r.read(tag.Snapshot, schema)
		}
		at := w.db.head()
		for at > 0 && !w.db.log[at].at.Before(start.Add(time.Minute)) {
			at--
		}
		if err != nil {
			w.fail("the tag %s of %s cannot be read: %w", tag.Name, name, err)
		} else if want := w.db.table(name, at); !got.equal(want) && tag.Snapshot.Properties[commit.AheadProperty] == "" {
			w.fail("the tag %s of %s is not the source at position %d:\n has %v\nwant %v", tag.Name, name, at, got, want)
		}
	}
	return checked
}

func (w *world) startTagging() {
	w.createTables(setup{tables: []string{"a"}, bufferBytes: 1 << 20, patience: time.Minute, tableOptions: maps.Clone(minutelyTags)})
	w.tableOptions["tag.num-retained-max"] = "100"
	w.transact()
	w.await("the first copy was done", w.caughtUp)
	w.runFor(interval)
}

// loseLogAcrossCuts has the stream leap over some cuts, to a position past later commits.
func (w *world) loseLogAcrossCuts() {
	w.startTagging()
	if w.oneIn(2) { // the loss meets a daemon that is starting
		w.crashAll()
		w.startDaemon()
		w.runFor(w.within(interval / 20))
	}
	if gap := time.Duration(1+w.rng.IntN(30)) * time.Minute; w.oneIn(2) {
		w.db.lead += gap
	} else {
		w.now = w.now.Add(gap)
	}
	w.transact()
	w.db.forgotten = w.db.head()
	w.excuseAll()
	if w.runFor(w.within(interval / 4)); w.oneIn(2) {
		w.crashAll()
	}
	w.await("the second copy was done", w.caughtUp)
	w.skipMinutes()
	w.finish()
	if w.checkTags("a") == 0 {
		w.fail("no tag was cut after the new copy")
	}
}

// leapBehindACommit has the daemon learn of a leap of the source's clock before it has applied the last commit.
func (w *world) leapBehindACommit() {
	w.startTagging()
	for range 3 {
		w.runFor(w.within(10 * time.Second))
		w.transact()
		w.skipMinutes()
		w.now = w.now.Add(10 * time.Second) // the next reading of the clock is due
	}
	w.finish()
	if w.checkTags("a") == 0 {
		w.fail("no tag was cut")
	}
}

func TestTagsStayExactWhenThePositionOrTheClockLeaps(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		for seed := range uint64(40) {
			for name, script := range map[string]func(*world){"position": (*world).loseLogAcrossCuts, "clock": (*world).leapBehindACommit} {
				if w := simulate(seed, nil, script); w.failure != nil {
					t.Errorf("the %s leaps, seed %d: %v", name, seed, w.failure)
				}
			}
		}
	})
}
