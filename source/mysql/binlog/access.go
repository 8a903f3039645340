package binlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// CheckAccess tries what the two replication grants allow, so that roles count too.
func (l *Log) CheckAccess(ctx context.Context) ([]source.Fault, error) {
	conn, err := l.options.Pool.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Abort()
	var faults []source.Fault
	err = conn.Do(ctx, func(conn *client.Conn) error {
		account, err := session.QueryRow(conn, "SELECT CONCAT(QUOTE(LEFT(CURRENT_USER(), CHAR_LENGTH(CURRENT_USER()) - "+
			"LOCATE('@', REVERSE(CURRENT_USER())))), '@', QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))")
		if err != nil {
			return err
		}
		lacks := func(grant, purpose string) {
			faults = append(faults, source.Fault{
				Cause: fmt.Sprintf("%s lacks the %s grant on %s, so it cannot %s", account[0], grant, l.server.Address, purpose),
				Fix:   fmt.Sprintf("run GRANT %s ON *.* TO %s", grant, account[0]),
			})
		}
		end, _, err := l.readStatus(conn)
		if denied(err) {
			lacks("REPLICATION CLIENT", "ask where the binlog ends")
		} else if err != nil && !errors.Is(err, errLogOff) {
			return err
		}
		allowed, err := mayDump(conn, end.file)
		if err == nil && !allowed {
			lacks("REPLICATION SLAVE", "read the binlog")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("check the replication grants: %w", err)
	}
	return faults, nil
}

// mayDump asks for the log as server 0, which displaces no replica. The grant is checked
// first, so any other answer shows that it is there.
func mayDump(conn *client.Conn, file string) (bool, error) {
	if _, err := session.Query(conn, replicaSettings); err != nil {
		return false, err
	}
	if err := send(conn, dumpCommand(place{file: file, offset: firstOffset}, dumpNonBlocking, 0)); err != nil {
		return false, err
	}
	answer, err := conn.ReadPacket()
	if err != nil {
		return false, err
	}
	return !denied(packetError(answer)), nil
}

func denied(err error) bool {
	code := session.ErrorCode(err)
	return code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR || code == mysql.ER_ACCESS_DENIED_ERROR
}
