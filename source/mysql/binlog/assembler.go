package binlog

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

// assembler turns the events of successive dumps into transactions with a verdict.
type assembler struct {
	dialect *dialect
	watches *watchSet

	// from is where the stream began. What precedes it is read only for its XA transactions.
	from *position
	// done is the end of what has been dealt with. It never moves back.
	done     point
	prepared preparedSet
	// moved says that position has changed since it was last called.
	moved      bool
	commitTime time.Time
	// alive says that the dump has shown a sign of health: progress, or a heartbeat.
	alive bool

	dump     dumpState
	group    group
	open     transaction
	maps     map[uint64]*tableMap
	inflater inflater

	// ready is the transaction to apply. No event may be handled until it is settled.
	ready *transaction
}

// dumpState is what holds for one connection.
type dumpState struct {
	// at is the end of the last event.
	at      place
	created uint32
	// described says that a format description has come, so the server accepted the request.
	described   bool
	hasChecksum bool
	// joined says that the dump has passed the place where the last one left off.
	joined bool
}

func newAssembler(options Options, dialect *dialect, watches *watchSet, from *position) *assembler {
	limitBytes := int(min(options.MemoryBytes/4, 32<<20))
	a := &assembler{
		dialect: dialect, watches: watches, from: from, done: from.clone(), moved: true,
		prepared: preparedSet{freeBytes: limitBytes},
		open:     transaction{rows: hold{spillDir: options.SpillDir, limitBytes: limitBytes}},
		maps:     map[uint64]*tableMap{},
	}
	if from.beforeXA != nil {
		a.done = from.beforeXA.clone()
	}
	return a
}

// restart forgets the unfinished transaction, and returns where the next dump must start.
func (a *assembler) restart() point {
	a.dump, a.group, a.alive = dumpState{}, group{}, false
	a.open.reset()
	return a.done.clone()
}

// rereading reports whether the log before the stream's start is still being read.
func (a *assembler) rereading() bool { return a.from.after(a.done.place) }

// stopRereading gives the earlier XA transactions up, so their commits will be gaps.
func (a *assembler) stopRereading() {
	a.prepared.clear()
	a.from = &position{point: a.from.point, unlogged: a.from.unlogged, server: a.from.server}
	a.done = a.from.clone()
}

func (a *assembler) position() *position {
	a.moved = false
	if a.rereading() {
		return a.from
	}
	return &position{point: a.done.clone(), beforeXA: a.prepared.beforeOldest(), unlogged: a.from.unlogged, server: a.from.server}
}

func (a *assembler) close() {
	a.open.reset()
	a.prepared.clear()
	a.inflater.close()
}

// handle takes one event from the wire.
func (a *assembler) handle(data []byte) error {
	var e event
	if err := e.parse(data, a.dump.hasChecksum); err != nil {
		return err
	}
	switch e.kind {
	case heartbeatEvent, heartbeatV2Event:
		a.alive = true
		return nil
	case rotateEvent:
		return a.rotate(&e)
	case formatEvent:
		return a.describe(&e)
	case startEncryptionEvent: // sent ahead of the start, like the format description
		return nil
	}
	if e.flags&flagArtificial != 0 && e.kind == gtidListEvent {
		return nil
	}
	if err := a.advance(&e); err != nil {
		return err
	}
	if err := a.interpret(&e); err != nil {
		return err
	}
	if !a.group.open {
		a.reach()
	}
	return nil
}

func (a *assembler) rotate(e *event) (err error) {
	body := fields{rest: e.body}
	offset := body.number(8)
	if err := body.err(); err != nil {
		return err
	}
	// A file ends inside a transaction only after a crash, whose recovery rolled it back.
	a.group = group{}
	a.open.reset()
	a.dump.at, err = newPlace(string(body.rest), offset)
	return err
}

func (a *assembler) describe(e *event) error {
	const formatVersion, versionBytes, algorithmFromEnd, crc32Algorithm = 4, 50, 1 + checksumBytes, 1
	body := fields{rest: e.body}
	format := body.number(2)
	version, _, _ := bytes.Cut(body.bytes(versionBytes), []byte{0})
	if format != formatVersion || len(body.rest) < algorithmFromEnd {
		return errMalformed
	}
	a.dialect.setVersion(string(version))
	a.dump.hasChecksum = body.rest[len(body.rest)-algorithmFromEnd] == crc32Algorithm
	a.dump.described, a.dump.created = true, e.seconds
	switch {
	case a.dump.at.number != a.done.number:
	case a.done.created == 0:
		a.done.created, a.moved = e.seconds, true
	case a.done.created != e.seconds:
		return namesakeError(a.done.place)
	}
	return nil
}

// advance follows the offset, of which events carry only the low 32 bits, or nothing.
func (a *assembler) advance(e *event) error {
	at := &a.dump.at
	end := at.offset + uint64(e.size)
	if e.end != 0 {
		// The dump leaves events out, so the end may be further on than their sizes say.
		end = end&^math.MaxUint32 | uint64(e.end)
		if end < at.offset && a.group.open {
			end += 1 << 32
		}
	}
	at.offset = end
	if a.dump.joined || !at.after(a.done.place) {
		return nil
	}
	a.dump.joined = true
	if at.number == a.done.number && (a.group.open || end-uint64(e.size) != a.done.offset) {
		return lostError(a.done.place, "no transaction starts there, so the log was reset or restored")
	}
	return nil
}

// reach moves done up to the last event, which is not inside a transaction.
func (a *assembler) reach() {
	if a.dump.at.after(a.done.place) {
		a.done.place, a.done.created = a.dump.at, a.dump.created
		a.alive = true
		a.moved = a.moved || !a.rereading()
	}
}

// interpret takes an event from the wire or from inside a compressed transaction.
func (a *assembler) interpret(e *event) error {
	switch e.kind {
	case gtidEvent, anonymousGTIDEvent, taggedGTIDEvent, mariaDBGTIDEvent:
		return a.beginGroup(e)
	case incidentEvent:
		a.incident()
		return nil
	case stopEvent, previousGTIDsEvent, checkpointEvent, gtidListEvent, annotateRowsEvent, rowsQueryEvent,
		transactionContextEvent, viewChangeEvent,
		// These only accompany a statement.
		intVarEvent, randEvent, userVarEvent, beginLoadEvent, appendBlockEvent, deleteFileEvent:
		return nil
	}
	if !a.group.open && e.flags&flagIgnorable == 0 {
		return fmt.Errorf("an event of type %d belongs to no transaction; this version cannot read the log past it", e.kind)
	}
	switch e.kind {
	case tableMapEvent:
		return a.mapTable(e)
	case xidEvent:
		a.endGroup(&a.open)
		return nil
	case queryEvent, compressedQueryEvent:
		return a.query(e)
	case prepareXAEvent:
		return a.prepareXA(e)
	case payloadEvent:
		return a.unpack(e)
	case executeLoadEvent:
		a.open.gapInAllTables("LOAD DATA logged as a statement")
		a.endStatement()
		return nil
	}
	if format := rowsFormats[e.kind]; format.action != 0 {
		return a.holdRows(e, format)
	}
	if e.flags&flagIgnorable != 0 {
		return nil
	}
	return fmt.Errorf("an event has the unknown type %d, and skipping it could lose changes; "+
		"upgrade cdc-sinkd, or turn off the server feature that logs it", e.kind)
}
