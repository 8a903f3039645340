package simulation

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

// mirrored is what the checks know of a table's mirror.
type mirrored struct {
	name string
	// excused says that something has happened for which the table may be copied again, or
	// stop short of a checkpoint's position.
	excused bool
	// resynced allows only the first of those, and paused the second, once they have been asked for.
	resynced, paused bool
	// mayRecopy allows a copy too: another program has expired every snapshot that shows how far a checkpoint came,
	// or has replaced files that may expire while omitted values are still looked up in them.
	mayRecopy bool
	// rescaled says that a rescale was asked for, which rewrites a relayed sink even while its ledger stands still.
	rescaled bool
	// redefined says that it has had DDL which a table follows only while it streams.
	redefined bool
	seen      map[int64]sighting
	// latest is the highest id in seen.
	latest int64
}

// sighting is a snapshot that has passed the checks.
type sighting struct {
	file *inode
	// boundary is the first position since the previous snapshot's at which the source had its rows.
	boundary position
	// position and commit are those of the pipeline's newest snapshot up to this one. commit is
	// twice the identifier, and one more for a compaction.
	position position
	commit   int64
	// uses has the paths of its manifests and data files.
	uses []string
	// held is what a reader of the changelog has after it.
	held heldRows
}

// acknowledged checks that no power cut can take the record of a position, and has the source forget it.
func (w *world) acknowledged(p position) {
	if p <= w.db.forgotten {
		return
	}
	w.db.forgotten = p
	top := path.Dir(checkpoint.Folder(pipelineID))
	records := &inode{entries: map[string]*inode{top: w.disk.root.find(top)}, unsynced: w.disk.root.unsynced}
	if records.entries[top] == nil {
		records = newFolder()
	}
	worst := &disk{root: records.afterPowerCut(nil)}
	log, err := checkpoint.Open(context.Background(), worst.store(nil), pipelineID)
	if err != nil {
		w.fail("position %d was acknowledged, and a power cut would leave the records unreadable: %w", p, err)
	} else if durable, _ := strconv.Atoi(log.State().Position); position(durable) < p {
		w.fail("position %d was acknowledged while only %d was durable", p, durable)
	}
}

// checkChanges looks at the files that have come or gone.
func (w *world) checkChanges() {
	for _, changed := range w.disk.changed {
		below, isTable := strings.CutPrefix(changed, "/db.db/")
		name, below, _ := strings.Cut(below, "/")
		if w.unwatched || !isTable || strings.HasPrefix(path.Base(changed), ".") {
			continue
		}
		m, file := w.mirrors[name], w.disk.root.find(changed)
		if id, isSnapshot := snapshotID(path.Base(below)); isSnapshot && file != nil && id <= m.latest && string(file.data) != string(m.seen[id].file.data) {
			w.fail("%s was written a second time", changed)
		}
		if strings.HasPrefix(below, "snapshot/") || strings.HasPrefix(below, "schema/") {
			w.checkSnapshots(m)
		}
		if strings.HasPrefix(below, "tag/") {
			w.checkTags(name)
		}
		if file == nil && slices.Contains(m.seen[m.latest].uses, changed[1:]) && m.latest == w.latestID(name) {
			w.fail("%s was deleted, which the latest snapshot needs", changed)
		}
	}
	w.disk.changed = w.disk.changed[:0]
}

// checkAfresh follows a power cut, which may have taken snapshots that were not yet synced.
func (w *world) checkAfresh() {
	for _, name := range w.tables {
		m := w.mirrors[name]
		m.latest = max(0, min(m.latest, w.latestID(name)-1))
		w.checkSnapshots(m)
	}
}

func (w *world) checkSnapshots(m *mirrored) {
	latest := w.latestID(m.name)
	if hinted := w.hintedID(m.name); hinted != latest || latest < m.latest {
		w.fail("readers of %s are led to snapshot %d; the highest is %d, and was %d", m.name, hinted, latest, m.latest)
	}
	for w.failure == nil && m.latest < latest && w.checkSnapshot(m, m.latest+1) {
		m.latest++
	}
}

// checkSnapshot returns false for a snapshot that readers refuse until its schema has come.
func (w *world) checkSnapshot(m *mirrored, id int64) bool {
	r := w.reader(m.name)
	snapshot, err := r.catalog.Snapshot(context.Background(), r.table, id)
	if err != nil {
		w.fail("snapshot %d of %s: %w", id, m.name, err)
		return false
	}
	schema, err := r.schema(context.Background(), snapshot.SchemaID)
	if errors.Is(err, fs.ErrNotExist) && snapshot.CommitKind == paimon.Overwrite {
		return false
	}
	previous := m.seen[id-1]
	next, got := previous, table{}
	if err == nil {
		got, next.uses, err = r.read(snapshot, schema)
	}
	if err == nil {
		next.held, err = r.follow(previous.held, snapshot, schema)
	}
	if err != nil {
		w.fail("snapshot %d of %s cannot be read: %w", id, m.name, err)
		return false
	}
	if snapshot.CommitUser != foreignUser {
		at, _ := strconv.Atoi(snapshot.Properties[commit.PositionProperty]) // 0 matches no rows
		if next.position, next.commit = position(at), 2*snapshot.CommitIdentifier; snapshot.CommitKind == paimon.Compact {
			next.commit++
		}
		if next.commit <= previous.commit || next.position < previous.position {
			w.fail("snapshot %d of %s has checkpoint %d at position %d, after checkpoint %d at position %d",
				id, m.name, next.commit/2, next.position, previous.commit/2, previous.position)
		}
		fromStoppedLedger := w.relayed && m.rescaled && m.resynced && snapshot.CommitKind == paimon.Overwrite
		if !m.excused && !m.paused && !fromStoppedLedger && snapshot.CommitKind != paimon.Compact {
			next.boundary = next.position
		}
	}
	for next.boundary <= next.position && !got.equal(w.db.table(m.name, next.boundary)) {
		next.boundary++
	}
	if next.boundary > next.position {
		w.fail("snapshot %d of %s (%s) is not the source at position %d, nor where it may have stopped since %d:\n has %v\nwant %v",
			id, m.name, snapshot.CommitKind, next.position, previous.boundary, got, w.db.table(m.name, next.position))
	}
	next.file = w.snapshotFolder(m.name).entries["snapshot-"+strconv.FormatInt(id, 10)]
	m.seen[id] = next
	return true
}

// statuses is the leader's report, by table.
func (w *world) statuses() map[string]status.Table {
	tables := map[string]status.Table{}
	if w.leader != nil && w.leader.mirror != nil {
		for _, t := range w.leader.mirror.Report().Tables {
			tables[strings.TrimPrefix(t.Source, "db.")] = t
		}
	}
	return tables
}
