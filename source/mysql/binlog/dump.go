package binlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// replicaSettings say that we understand checksums and MariaDB's GTIDs. NONE applies only to
// the event that precedes the first format description. The timeout is the longest allowed,
// so that a daemon which is slow to read is not dropped.
const replicaSettings = `SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
	@mariadb_slave_capability = 4, net_write_timeout = 31536000`

// Flags of the dump command.
const (
	dumpNonBlocking = 1
	dumpAnnotations = 2
)

const codeMariaDBSameServerID = 4052

var errDisplaced = errors.New("another replica connected with our server id")

// requestDump makes the server send its log from start, or from a little earlier.
func (l *Log) requestDump(conn *client.Conn, start point) error {
	purged, err := findFile(conn, start.place)
	if err != nil {
		return err
	}
	byGTID, err := l.canStartByGTID(conn, start, purged)
	if err != nil {
		return err
	}
	if purged && !byGTID {
		return lostError(start.place, "its file was purged")
	}
	settings := fmt.Sprintf("%s, @master_heartbeat_period = %[2]d, @source_heartbeat_period = %[2]d",
		replicaSettings, l.options.Heartbeat.Nanoseconds())
	from := start.place
	if from.offset > math.MaxUint32 {
		from.offset = firstOffset // the command has only 32 bits for it
	}
	command := dumpCommand(from, l.dumpFlags(), l.options.ServerID)
	if set, ok := start.gtids.(*mySQLGTIDs); ok && byGTID {
		command = gtidDumpCommand(set, l.options.ServerID)
	} else if byGTID {
		settings += fmt.Sprintf(", @slave_connect_state = '%s'", start.gtids.newest())
	}
	if _, err := session.Query(conn, settings); err != nil {
		return err
	}
	return send(conn, command)
}

func (l *Log) dumpFlags() uint16 {
	if l.server.MariaDB && l.server.AtLeast(11, 4, 0) {
		return dumpAnnotations // most events carry no offset, so all are needed to count it
	}
	return 0
}

func (l *Log) canStartByGTID(conn *client.Conn, start point, purged bool) (bool, error) {
	// Events carry 32 bits of their offset, so after skipping 4 GiB we would not know ours.
	if start.gtids == nil || start.offset > math.MaxUint32 && !purged {
		return false, nil
	}
	if l.server.MariaDB {
		return true, nil
	}
	mode, err := session.QueryRow(conn, "SELECT @@global.gtid_mode")
	return err == nil && mode[0] == "ON", err
}

// findFile checks that the log still reaches a place. A purged file does no harm if it
// held no later transaction, which only GTIDs can tell.
func findFile(conn *client.Conn, at place) (purged bool, err error) {
	files, err := session.Query(conn, "SHOW BINARY LOGS")
	if session.ErrorCode(err) == mysql.ER_NO_BINARY_LOGGING {
		return false, errLogOff
	} else if err != nil {
		return false, err
	}
	for _, file := range files {
		end, err := parsePlace(file[0], file[1])
		switch {
		case err != nil || end.baseName() != at.baseName() || end.number < at.number:
		case end.number > at.number:
			return true, nil
		case end.offset >= at.offset:
			return false, nil
		default:
			return false, lostError(at, "its file is shorter than that, so the log was reset or restored, or lost its end in a crash")
		}
	}
	return false, lostError(at, "the log ends before that, so it was reset, renamed or restored")
}

func lostError(at place, cause string) error {
	return fmt.Errorf("%w: %s: %s", source.ErrPositionLost, at, cause)
}

func dumpCommand(from place, flags uint16, serverID uint32) []byte {
	command := binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP}, uint32(from.offset))
	command = binary.LittleEndian.AppendUint16(command, flags)
	command = binary.LittleEndian.AppendUint32(command, serverID)
	return append(command, from.file...)
}

func gtidDumpCommand(have *mySQLGTIDs, serverID uint32) []byte {
	set := have.set.Encode()
	command := binary.LittleEndian.AppendUint16([]byte{mysql.COM_BINLOG_DUMP_GTID}, 0) // flags
	command = binary.LittleEndian.AppendUint32(command, serverID)
	command = binary.LittleEndian.AppendUint32(command, 0) // the length of no file name
	command = binary.LittleEndian.AppendUint64(command, firstOffset)
	command = binary.LittleEndian.AppendUint32(command, uint32(len(set)))
	return append(command, set...)
}

func send(conn *client.Conn, command []byte) error {
	conn.ResetSequence()
	return conn.WritePacket(append(make([]byte, packetHeaderBytes), command...))
}

// packetError returns nil for a packet that holds an event.
func packetError(packet []byte) error {
	const stateBytes = 6
	switch {
	case len(packet) > 0 && packet[0] == mysql.OK_HEADER:
		return nil
	case len(packet) >= 3+stateBytes && packet[0] == mysql.ERR_HEADER:
		return &mysql.MyError{
			Code:    binary.LittleEndian.Uint16(packet[1:]),
			State:   string(packet[4 : 3+stateBytes]),
			Message: string(packet[3+stateBytes:]),
		}
	default:
		return io.EOF // the server ends the dump when it shuts down
	}
}

// explainRefusal turns the server's reason for ending a dump into ours.
func (l *Log) explainRefusal(err error) error {
	refusal, ok := errors.AsType[*mysql.MyError](err)
	switch {
	case !ok:
		return err
	case refusal.Code == codeMariaDBSameServerID, strings.Contains(refusal.Message, "same server_uuid/server_id"):
		return fmt.Errorf("%w %d, and the server dropped us; stop the other one, or give this pipeline a source.server-id of its own",
			errDisplaced, l.options.ServerID)
	case denied(err):
		return fmt.Errorf("%s; grant REPLICATION SLAVE and REPLICATION CLIENT to %s", refusal.Message, l.options.Pool.User())
	case refusal.Code != mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return err
	case strings.Contains(refusal.Message, "Misconfigured"):
		return fmt.Errorf("%s; give the server a server_id other than 0", refusal.Message)
	default:
		return fmt.Errorf("%w: %s", source.ErrPositionLost, refusal.Message)
	}
}
