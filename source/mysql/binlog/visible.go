package binlog

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

const (
	firstVisibilityPause = time.Millisecond
	lastVisibilityPause  = 250 * time.Millisecond
	longVisibilityWait   = 10 * time.Second
)

// AwaitVisible returns once reads see every transaction that was logged before the call.
// A commit is logged first, and may then wait for a disk or a semi-synchronous replica.
func (l *Log) AwaitVisible(ctx context.Context) error {
	wait := visibilityWait{log: l}
	err := l.options.Pool.DoBriefly(ctx, wait.begin)
	began, nextReport := time.Now(), longVisibilityWait
	for pause := firstVisibilityPause; err == nil && !wait.over; pause = min(2*pause, lastVisibilityPause) {
		if waited := time.Since(began); waited >= nextReport {
			l.options.Logger.Warn("waiting for logged commits to become visible; a semi-synchronous replica may be down",
				"server", l.server.Address, "waited", waited.Round(time.Second))
			nextReport += longVisibilityWait
		}
		if err = sleep(ctx, pause); err == nil {
			err = l.options.Pool.DoBriefly(ctx, wait.poll)
		}
	}
	if err != nil {
		return fmt.Errorf("wait for logged commits to become visible on %s: %w", l.server.Address, err)
	}
	return nil
}

// visibilityWait is the state of one AwaitVisible.
type visibilityWait struct {
	log  *Log
	head place
	over bool

	// owned has the GTIDs that were being committed at the start, and still are.
	owned map[string]bool
	// anonymousDone says that the transactions up to head that have no GTID are visible.
	anonymousDone bool
	// loggedLater counts such transactions from head to the offset counted.
	loggedLater, counted uint64
}

func (w *visibilityWait) begin(conn *client.Conn) (err error) {
	if w.head, _, err = w.log.readStatus(conn); err != nil {
		return err
	}
	w.counted = w.head.offset
	return w.poll(conn)
}

func (w *visibilityWait) poll(conn *client.Conn) (err error) {
	if w.log.server.MariaDB {
		w.over, err = w.snapshotReachedHead(conn)
		return err
	}
	owned, err := readOwnedGTIDs(conn)
	if err != nil {
		return err
	}
	if w.owned == nil {
		w.owned = owned
	}
	maps.DeleteFunc(w.owned, func(id string, _ bool) bool { return !owned[id] })
	if !w.anonymousDone {
		w.anonymousDone, err = w.anonymousVisible(conn)
	}
	w.over = len(w.owned) == 0 && w.anonymousDone
	return err
}

// snapshotReachedHead asks MariaDB for the place that a read starting now would see.
func (w *visibilityWait) snapshotReachedHead(conn *client.Conn) (bool, error) {
	rows, err := session.Query(conn, "SHOW STATUS LIKE 'binlog_snapshot_%'")
	if err != nil {
		return false, err
	}
	status := map[string]string{}
	for _, row := range rows {
		status[strings.ToLower(row[0])] = row[1]
	}
	snapshot, err := parsePlace(path.Base(status["binlog_snapshot_file"]), status["binlog_snapshot_position"])
	return !w.head.after(snapshot), err
}

// readOwnedGTIDs splits "uuid:7#41:tag:2#45,uuid:..." into one key for each GTID. A GTID is
// owned from before it is logged until its commit, or its XA PREPARE, is over.
func readOwnedGTIDs(conn *client.Conn) (map[string]bool, error) {
	text, err := session.QueryRow(conn, "SELECT @@global.gtid_owned")
	if err != nil {
		return nil, err
	}
	owned := map[string]bool{}
	for group := range strings.SplitSeq(text[0], ",") {
		origin, rest, _ := strings.Cut(strings.TrimSpace(group), ":")
		tag := ""
		for part := range strings.SplitSeq(rest, ":") {
			if strings.Contains(part, "#") {
				owned[origin+":"+tag+":"+part] = true
			} else {
				tag = part
			}
		}
	}
	return owned, nil
}

// anonymousVisible goes by the number of commits in progress, which on a busy server may
// never be 0. But where commits end in log order, one that is stuck before the head holds up
// all that follow it, so the number then exceeds that of the transactions logged since.
func (w *visibilityWait) anonymousVisible(conn *client.Conn) (bool, error) {
	status, err := session.QueryRow(conn, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
	if err != nil {
		return false, err
	}
	ongoing, err := strconv.ParseUint(status[1], 10, 64)
	if err != nil || ongoing <= w.loggedLater {
		return err == nil, err
	}
	end, _, err := w.log.readStatus(conn)
	if err != nil || end.file != w.head.file {
		return err == nil, err // a rotation waits for the commits in progress
	}
	ordered, err := session.QueryRow(conn, "SELECT @@global.binlog_order_commits")
	if err != nil || ordered[0] != "1" || end.offset == w.counted {
		return false, err
	}
	return false, w.countLoggedLater(conn)
}

func (w *visibilityWait) countLoggedLater(conn *client.Conn) error {
	const offsetColumn, typeColumn = 1, 2
	events, err := session.Query(conn, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 2000",
		strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(w.head.file), w.counted))
	if err != nil {
		return err
	}
	for _, event := range events {
		if event[typeColumn] != "Anonymous_Gtid" {
			continue
		}
		offset, err := strconv.ParseUint(event[offsetColumn], 10, 64)
		if err != nil {
			return err
		}
		// Each listing but the first starts with the transaction that was counted last.
		if offset > w.counted || w.loggedLater == 0 {
			w.loggedLater, w.counted = w.loggedLater+1, offset
		}
	}
	return nil
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
