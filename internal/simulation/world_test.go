package simulation

import (
	"context"
	crypto "crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
)

// setup is how a run's pipeline is configured.
type setup struct {
	tables       []string
	tableOptions map[string]string
	bufferBytes  int64
	patience     time.Duration
	// cluster allows several daemons at once.
	cluster bool
	omits   bool
	// relayed gives each table a second sink, so that both are fed from a ledger.
	relayed bool
}

// world is one run: a database, a disk, and the daemons between them.
type world struct {
	*driver
	setup
	db     *database
	disk   *disk
	logger *slog.Logger

	// daemons has those that are alive. leader is the one started last, or nil once it has exited.
	daemons []*daemon
	leader  *daemon
	started int
	// faultOdds is n where one call in n fails, or 0.
	faultOdds int
	// beforeCall, if set, may keep a call from going ahead.
	beforeCall func(*call) bool

	mirrors map[string]*mirrored
	decoded map[decodedFile][]version
	// unwatched suspends the checks that follow each step.
	unwatched bool
	failure   error
}

// simulate runs script in a new world, and returns that once every goroutine has ended.
func simulate(seed uint64, logs io.Writer, script func(*world)) *world {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		driver: &driver{rng: rng, now: epoch}, db: newDatabase(rng), disk: &disk{root: newFolder()},
		logger: slog.New(slog.DiscardHandler), mirrors: map[string]*mirrored{}, decoded: map[decodedFile][]version{},
	}
	if w.db.now = &w.now; logs != nil {
		w.logger = traceLogger(w.driver, logs)
	}
	system := crypto.Reader
	crypto.Reader = &names{driver: w.driver}
	uuid.SetRand(crypto.Reader)
	defer func() {
		crypto.Reader = system
		uuid.SetRand(nil)
	}()
	script(w)
	steps := len(w.trace)
	w.crashAll()
	w.trace = w.trace[:steps]
	return w
}

func (w *world) fail(format string, arguments ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf(format, arguments...)
		w.note(0, "FAILURE", w.failure)
	}
}

func (w *world) createTables(s setup) {
	w.setup = s
	for _, name := range s.tables {
		w.db.commit(func(tx *transaction) { w.db.rebuild(tx, name) })
		w.mirrors[name] = &mirrored{name: name, seen: map[int64]sighting{}}
	}
}

// runFor lets the daemons work, and checks the warehouse after each of their calls.
func (w *world) runFor(period time.Duration) {
	w.settle()
	for limit := w.now.Add(period); w.failure == nil; {
		c := w.next(limit)
		if c == nil {
			break
		}
		if w.beforeCall != nil && !w.beforeCall(c) {
			continue
		}
		o := succeeds
		if w.faultOdds > 0 && w.oneIn(w.faultOdds) {
			o = fails + outcome(w.rng.IntN(2))
			w.disturb()
		}
		w.open(c, o)
		w.checkChanges()
	}
	w.reap()
}

// disturb notes that calls may fail. A daemon that gives up on a read copies the table again.
func (w *world) disturb() {
	for _, d := range w.daemons {
		d.disturbed = true
	}
	if w.patience == 0 {
		w.excuseAll()
	}
}

func (w *world) excuseAll() {
	for _, m := range w.mirrors {
		m.excused = true
	}
}

// reap takes note of the daemons that have exited.
func (w *world) reap() {
	w.daemons = slices.DeleteFunc(w.daemons, func(d *daemon) bool {
		if !d.exited {
			return false
		}
		if w.leader == d {
			w.leader = nil
		}
		if d.dead {
			return true
		}
		w.note(d.number, "EXIT", d.err)
		if fenced := w.cluster && errors.Is(d.err, checkpoint.ErrFenced); d.err != nil && !fenced && !d.disturbed && !errors.Is(d.err, context.Canceled) {
			w.fail("daemon %d failed without a fault: %w", d.number, d.err)
		}
		return true
	})
}

func (w *world) crashAll() {
	for _, d := range slices.Clone(w.daemons) {
		if !d.exited {
			w.crash(d)
		}
	}
	w.reap()
}

func (w *world) cutPower() {
	w.crashAll()
	w.note(0, "POWER CUT", "")
	w.disk.root = w.disk.root.afterPowerCut(w.rng)
	w.checkAfresh()
}

// transact commits a transaction on any of the tables.
func (w *world) transact() {
	size := 1 + w.rng.IntN(4)
	if w.oneIn(20) {
		size = 30
	}
	w.db.commit(func(tx *transaction) {
		for range size {
			w.db.write(tx, w.anyTable())
		}
	})
	w.db.visible = max(w.db.visible, w.db.head()-position(w.rng.IntN(3)))
	w.note(0, "TRANSACTION", w.db.head())
}

func (w *world) anyTable() string { return w.tables[w.rng.IntN(len(w.tables))] }

// await runs until done holds, starting a daemon whenever none leads.
func (w *world) await(what string, done func() bool) {
	// A parked table waits for up to five minutes.
	for deadline := w.now.Add(7 * time.Minute); w.failure == nil && !done(); {
		if w.leader == nil {
			w.startDaemon()
		}
		if w.runFor(interval / 2); w.now.After(deadline) {
			w.fail("waited in vain until %s; the status is %+v", what, w.statuses())
		}
	}
}

// caughtUp reports whether the leader says that every table is current.
func (w *world) caughtUp() bool {
	if w.leader == nil || w.leader.mirror == nil || !w.leader.mirror.Ready() || w.leader.mirror.Report().Position != w.db.head().String() {
		return false
	}
	statuses := w.statuses()
	return !slices.ContainsFunc(w.tables, func(name string) bool {
		return w.db.table(name, w.db.head()).columns != nil && statuses[name].State != tablestate.Streaming
	})
}

// finish lets the leader catch up and stop, and then holds what a power cut leaves to the source.
func (w *world) finish() {
	w.await("the earlier leaders had been fenced", func() bool {
		w.transact() // an idle one writes nothing
		return len(w.daemons) == 1 && w.leader != nil
	})
	w.await("the mirror had caught up", func() bool { return w.caughtUp() && w.current() == nil })
	if w.failure != nil {
		return
	}
	for name, status := range w.statuses() {
		if status.Copies > 1 && !w.mirrors[name].excused && !w.mirrors[name].resynced && !w.mirrors[name].mayRecopy {
			w.fail("%s was copied %d times, for no reason", name, status.Copies)
		}
	}
	last := w.leader
	last.stop()
	w.await("the daemon had stopped", func() bool { return last.exited })
	w.cutPower()
	if err := w.current(); err != nil {
		w.fail("after the last daemon: %w", err)
	}
}
