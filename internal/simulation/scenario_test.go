package simulation

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/request"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// rounds is the length of a run. Each has a transaction, and perhaps a mishap.
const rounds = 36

// mishaps is all that can befall a pipeline. A seed picks a few, since a run that has them all
// copies its tables so often that little else is tested.
var mishaps = []func(*world){
	func(w *world) { w.withLeader(w.crash) },
	func(w *world) { w.withLeader(func(d *daemon) { d.stop() }) },
	(*world).cutPower,
	(*world).failOver,
	(*world).freezeOrWake,
	(*world).flipFaults,
	(*world).flipFullDisk,
	(*world).skipAnHour,
	(*world).purgeLog,
	(*world).changeTable,
	(*world).followableDDL,
	func(w *world) { w.compactElsewhere(w.anyTable()) },
	(*world).upkeepWhileDown,
	(*world).rescale,
	func(w *world) { w.ask(request.Resync, w.anyTable()) },
	func(w *world) { w.ask([]request.Kind{request.Pause, request.Resume}[w.rng.IntN(2)], w.anyTable()) },
}

func randomRun(w *world) {
	w.createTables(w.randomSetup())
	var chosen []func(*world)
	for range 1 + w.rng.IntN(5) {
		chosen = append(chosen, mishaps[w.rng.IntN(len(mishaps))])
	}
	if w.oneIn(4) {
		maps.Copy(w.tableOptions, minutelyTags)
		chosen = append(chosen, (*world).skipMinutes)
	}
	for round := 0; round < rounds && w.failure == nil; round++ {
		if w.leader == nil && (w.cluster || len(w.daemons) == 0) {
			w.startDaemon()
		}
		w.transact()
		if w.runFor(w.within(interval * 2 / 3)); w.oneIn(4) && w.failure == nil {
			chosen[w.rng.IntN(len(chosen))](w)
		}
	}
	w.faultOdds, w.disk.full = 0, false
	for _, d := range w.daemons {
		d.frozen = false
	}
	for _, name := range w.tables {
		if w.mirrors[name].paused {
			w.ask(request.Resume, name)
		}
	}
	w.finish()
	for _, name := range w.tables {
		w.checkTags(name)
	}
}

func (w *world) randomSetup() setup {
	pick := func(choices ...any) string { return fmt.Sprint(choices[w.rng.IntN(len(choices))]) }
	s := setup{
		tables: []string{"a", "b"}[:1+w.rng.IntN(2)], cluster: !w.oneIn(3), omits: w.oneIn(3), relayed: w.oneIn(4),
		bufferBytes: []int64{1 << 10, 1 << 20, 1 << 20}[w.rng.IntN(3)], patience: []time.Duration{0, time.Minute}[w.rng.IntN(2)],
		tableOptions: map[string]string{
			"bucket": pick(1, 1, 1, 1, 1, 2, 2, 2, 5), "num-sorted-run.compaction-trigger": pick(2, 3, 5), "manifest.merge-min-count": pick(3, 6),
			"snapshot.num-retained.min": pick(1, 1, 3), "snapshot.time-retained": pick("0s", "0s", "1s"),
			"write-only": pick(false, false, false, false, true),
		},
	}
	if w.oneIn(2) && s.tableOptions["write-only"] != "true" {
		maps.Copy(s.tableOptions, modes[w.rng.IntN(len(modes))])
	}
	w.note(0, "SETUP", fmt.Sprintf("%+v", s))
	return s
}

func (w *world) withLeader(act func(*daemon)) {
	if w.leader != nil {
		act(w.leader)
	}
}

// failOver starts another leader beside the present one, which may stand still.
func (w *world) failOver() {
	if !w.cluster || len(w.daemons) > 2 {
		w.freezeOrWake()
		return
	}
	w.withLeader(func(d *daemon) { d.frozen = !w.oneIn(4) })
	w.startDaemon()
}

func (w *world) freezeOrWake() {
	if len(w.daemons) > 0 {
		d := w.daemons[w.rng.IntN(len(w.daemons))]
		d.frozen = !d.frozen
		w.note(d.number, "FROZEN", d.frozen)
	}
}

func (w *world) flipFaults() {
	w.faultOdds = []int{0, 20, 100}[w.rng.IntN(3)]
	w.note(0, "FAULT ODDS", w.faultOdds)
}

func (w *world) flipFullDisk() {
	w.disk.full = !w.disk.full
	w.note(0, "DISK FULL", w.disk.full)
	w.disturb()
}

// skipAnHour ends the hold on expiry. No earlier leader lives that long.
func (w *world) skipAnHour() {
	if len(w.daemons) == 0 || len(w.daemons) == 1 && w.daemons[0] == w.leader && w.leader.mirror != nil && w.leader.mirror.Ready() {
		w.note(0, "AN HOUR PASSES", "")
		if w.now = w.now.Add(checkpoint.MaxPause); w.leader != nil && w.leader.disturbed {
			w.excuseAll() // its patience has run out
		}
	}
}

func (w *world) purgeLog() {
	if w.note(0, "LOG PURGED", ""); w.oneIn(2) {
		w.crashAll()
	}
	w.transact()
	w.db.forgotten = w.db.head()
	w.disturb() // a daemon exits if it loses the position that it is starting over from
	w.excuseAll()
}

// changeTable is DDL after which a table must be copied again, or is gone.
func (w *world) changeTable() {
	name := w.anyTable()
	w.mirrors[name].excused = true
	w.db.commit(func(tx *transaction) {
		switch choice := w.rng.IntN(4); {
		case tx.tables[name].columns == nil || choice < 2:
			w.db.rebuild(tx, name)
		case choice == 2:
			w.db.redefine(tx, name, true)
		default:
			tx.replace(name, table{}, source.Removed, nil)
		}
	})
	w.note(0, "DDL", fmt.Sprint(name, " at ", w.db.head()))
}

// followableDDL truncates or redefines a table, between other changes of the same transaction.
func (w *world) followableDDL() {
	name, what := w.anyTable(), "REDEFINITION"
	w.db.commit(func(tx *transaction) {
		for i, at := 0, w.rng.IntN(3); i < 3 && tx.tables[name].columns != nil; i++ {
			switch {
			case i != at:
				w.db.write(tx, name)
			case w.oneIn(2):
				what = "TRUNCATION"
				tx.truncate(name)
			default:
				w.db.redefine(tx, name, false)
			}
		}
	})
	w.note(0, what, fmt.Sprint(name, " at ", w.db.head()))
	m := w.mirrors[name]
	m.redefined = true
	m.excused = m.excused || m.paused || m.resynced
}

// ask leaves an operator's request.
func (w *world) ask(kind request.Kind, name string) {
	w.note(0, "REQUEST", fmt.Sprint(kind, " ", name))
	m := w.mirrors[name]
	m.excused = m.excused || m.redefined || m.resynced
	m.resynced, m.paused = m.resynced || kind == request.Resync, m.paused || kind == request.Pause
	w.leave(request.Request{Kind: kind, Tables: []string{"db." + name}})
}

// rescale excuses no copy.
func (w *world) rescale() {
	name, buckets := w.anyTable(), 1+w.rng.IntN(6)
	w.note(0, "REQUEST", fmt.Sprint("rescale ", name, " to ", buckets))
	w.mirrors[name].rescaled = true
	w.leave(request.Request{Kind: request.Rescale, Tables: []string{"db." + name}, Buckets: buckets})
}

func (w *world) leave(asked request.Request) {
	box := request.NewBox(w.disk.store(nil), &process{driver: w.driver}, pipelineID)
	if _, err := box.Leave(context.Background(), asked); err != nil {
		w.fail("leave a request: %w", err)
	}
}

// upkeepWhileDown can expire the snapshots that would prove a checkpoint published.
func (w *world) upkeepWhileDown() {
	w.crashAll()
	name := w.anyTable()
	for range w.rng.IntN(3) {
		w.compactElsewhere(name)
	}
	w.expireElsewhere(name)
}
