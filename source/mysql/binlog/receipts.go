package binlog

import (
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// receipts is how a server has dealt with what it received as a replica.
type receipts struct {
	// logged is log_replica_updates.
	logged bool
	// absent is what it has and its files do not. On MySQL that includes what was purged. MariaDB
	// keeps no such set, but shows whether the last that it received in each domain is in its log.
	absent gtidSet
	// foreign is the part of absent that other servers wrote.
	foreign gtidSet
}

func (l *Log) readReceipts(conn *client.Conn) (receipts, error) {
	if l.server.MariaDB {
		return readMariaDBReceipts(conn)
	}
	setting := "log_slave_updates"
	if l.server.AtLeast(8, 0, 26) {
		setting = "log_replica_updates"
	}
	row, err := session.QueryRow(conn, "SELECT @@global."+setting+
		", @@global.gtid_purged, GTID_SUBTRACT(@@global.gtid_purged, CONCAT(@@global.server_uuid, ':1-9223372036854775806'))")
	if err != nil {
		return receipts{}, err
	}
	absent, absentErr := parseMySQLGTIDs(row[1])
	foreign, foreignErr := parseMySQLGTIDs(row[2])
	return receipts{logged: row[0] == "1", absent: absent, foreign: foreign}, errors.Join(absentErr, foreignErr)
}

func readMariaDBReceipts(conn *client.Conn) (receipts, error) {
	row, err := session.QueryRow(conn, "SELECT @@global.log_slave_updates, @@global.gtid_slave_pos, @@global.gtid_binlog_state")
	if err != nil {
		return receipts{}, err
	}
	received, receivedErr := parseMariaDBGTIDs(row[1])
	inLog, inLogErr := parseMariaDBGTIDs(row[2])
	if err := errors.Join(receivedErr, inLogErr); err != nil {
		return receipts{}, err
	}
	absent := &mariaDBGTIDs{slices.DeleteFunc(received.(*mariaDBGTIDs).ids, func(id gtid) bool { return inLog.has(&id) })}
	return receipts{logged: row[0] == "1", absent: absent, foreign: absent}, nil
}

// toRecord returns a new position's unlogged. MySQL needs none, since its GTIDs include that.
func (r receipts) toRecord() gtidSet {
	if _, mariaDB := r.absent.(*mariaDBGTIDs); mariaDB && !r.logged {
		return r.absent
	}
	return nil
}

// checkSince returns source.ErrPositionLost if the server has, since a position, applied what it did not log.
// One that logged its receipts then and does now may have filtered some, which changed nothing.
func (r receipts) checkSince(p *position) error {
	known := p.unlogged
	if known == nil && !r.logged {
		known = p.gtids
	}
	if known == nil || known.holds(r.foreign) {
		return nil
	}
	return lostError(p.place, "the server has since received transactions as a replica and not logged them; turn log_replica_updates (log_slave_updates) on")
}
