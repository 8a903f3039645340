package wal

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// position is written as "0/16B3748", then "@2" on any timeline but the first, then
// ";last=END,TIME" for the last commit that was read, then ";" and the snapshot if it has one.
type position struct {
	lsn      pglogrepl.LSN
	timeline uint32
	// seen is what reads saw just after a head was taken. It is nil if no transaction was under way.
	seen *snapshot
	last lastCommit
}

// lastCommit tells the WAL that was read from other WAL of the same length. It is zero if not known.
type lastCommit struct {
	end pglogrepl.LSN
	// micros is its time, as the log has it.
	micros int64
}

const lastCommitKey = ";last="

func (p position) String() string {
	text := p.lsn.String()
	if p.timeline != 1 {
		text += fmt.Sprintf("@%d", p.timeline)
	}
	if p.last.end != 0 {
		text += fmt.Sprintf("%s%X,%d", lastCommitKey, uint64(p.last.end), p.last.micros)
	}
	if p.seen != nil {
		text += ";" + p.seen.text
	}
	return text
}

func (p position) Covers(other source.Position) bool {
	o, ok := other.(position)
	return ok && p.lsn >= o.lsn
}

// settled reports whether every read that began after the position was taken saw a transaction.
// One that was logged but not yet visible still held its row locks, so it can be applied on top
// of those reads like any later one.
func (p position) settled(commit pglogrepl.LSN, xid uint32) bool {
	return commit < p.lsn && (p.seen == nil || p.seen.sees(xid))
}

// ParsePosition is the inverse of a position's String.
func (l *Log) ParsePosition(text string) (source.Position, error) {
	place, last, hasLast := strings.Cut(text, lastCommitKey)
	place, seen, hasSnapshot := strings.Cut(place, ";")
	lsn, timeline, hasTimeline := strings.Cut(place, "@")
	if !hasTimeline {
		timeline = "1"
	}
	high, low, _ := strings.Cut(lsn, "/")
	h, highErr := strconv.ParseUint(high, 16, 32)
	w, lowErr := strconv.ParseUint(low, 16, 32)
	t, timelineErr := strconv.ParseUint(timeline, 10, 32)
	p := position{lsn: pglogrepl.LSN(h<<32 | w), timeline: uint32(t)}
	err := errors.Join(highErr, lowErr, timelineErr)
	if hasLast && err == nil {
		last, seen, hasSnapshot = strings.Cut(last, ";")
		_, err = fmt.Sscanf(last, "%X,%d", (*uint64)(&p.last.end), &p.last.micros)
	}
	if hasSnapshot && err == nil {
		p.seen, err = parseSnapshot(seen)
	}
	if err != nil || t == 0 {
		return nil, fmt.Errorf("%q is not a Postgres position; give one such as 0/16B3748, or 0/16B3748@2 on timeline 2", text)
	}
	return p, nil
}

func ownPosition(p source.Position) (position, error) {
	own, ok := p.(position)
	if !ok {
		return own, fmt.Errorf("%v is not a Postgres position; give one that this source returned", p)
	}
	return own, nil
}
