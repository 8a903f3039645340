package binlog

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

const endThreadTimeout = time.Second

// The columns of SHOW PROCESSLIST.
const (
	processID      = 0
	processPeer    = 2
	processCommand = 4
)

// dumpThread is the server's side of a dump. Its id alone could be another's after a restart.
type dumpThread struct {
	id string
	// peer is our address and port as the server sees them.
	peer string
}

func ownThread(conn *client.Conn) (dumpThread, error) {
	thread := dumpThread{id: strconv.FormatUint(uint64(conn.GetConnectionID()), 10)}
	process, err := findProcess(conn, thread.id)
	if process != nil {
		thread.peer = process[processPeer]
	}
	return thread, err
}

func findProcess(conn *client.Conn, id string) ([]string, error) {
	processes, err := session.Query(conn, "SHOW PROCESSLIST")
	for _, process := range processes {
		if process[processID] == id {
			return process, nil
		}
	}
	return nil, err
}

// endThread spares the server a thread that would notice our leaving only some heartbeats
// later, and until then take up a connection and keep its file from being purged.
func (l *Log) endThread(thread dumpThread) {
	ctx, cancel := context.WithTimeout(context.Background(), endThreadTimeout)
	defer cancel()
	err := l.options.Pool.DoBriefly(ctx, func(conn *client.Conn) error {
		process, err := findProcess(conn, thread.id)
		if process != nil && process[processPeer] == thread.peer && strings.HasPrefix(process[processCommand], "Binlog Dump") {
			_, err = session.Query(conn, "KILL "+thread.id)
		}
		return err
	})
	if err != nil {
		l.options.Logger.Debug("left the binlog thread to end by itself", "server", l.server.Address, "cause", err)
	}
}
