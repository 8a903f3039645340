package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/sync/errgroup"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const drainTimeout = 10 * time.Minute

// drainTables reads every row in the binary protocol, one connection per table, and discards it.
func drainTables(sysbench testbed.Sysbench) error {
	var connections errgroup.Group
	for _, table := range sysbench.TableNames() {
		connections.Go(func() error { return drainTable(sysbench.Server, table, sysbench.RowsPerTable) })
	}
	return connections.Wait()
}

func drainTable(source *testbed.Server, table string, wantRows int) error {
	conn, err := source.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	query, err := conn.Prepare("SELECT * FROM shop." + table)
	if err != nil {
		return err
	}
	rows := 0
	err = query.ExecuteSelectStreaming(&mysql.Result{}, func([]mysql.FieldValue) error { rows++; return nil }, nil)
	if err == nil && rows != wantRows {
		err = fmt.Errorf("the drain read %d rows of %s, want %d", rows, table, wantRows)
	}
	return err
}

func binlogEnd(source *testbed.Server) (mysql.Position, error) {
	files, err := source.Query("SHOW BINARY LOGS")
	if err != nil {
		return mysql.Position{}, err
	}
	last := files[len(files)-1]
	size, err := strconv.ParseUint(last[1], 10, 32)
	return mysql.Position{Name: last[0], Pos: uint32(size)}, err
}

// rowEventCounter cancels a context once it has seen enough row events.
type rowEventCounter struct {
	missing int
	done    context.CancelFunc
}

func (c *rowEventCounter) HandleEvent(event *replication.BinlogEvent) error {
	switch event.Header.EventType {
	case replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1,
		replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2:
		if c.missing--; c.missing == 0 {
			c.done()
		}
	}
	return nil
}

// drainBinlog reads the backlog, in which each change is an event of its own, in go-mysql's raw mode.
// The returned function hangs up, which is slow and no part of the reading.
func drainBinlog(source *testbed.Server, from mysql.Position, changes int) (hangUp func(), err error) {
	ctx, done := context.WithTimeout(context.Background(), drainTimeout)
	defer done()
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: 2, Flavor: string(source.Flavor), Host: source.Host, Port: uint16(source.Port),
		User: testbed.User, Password: testbed.Password, RawModeEnabled: true, DisableRetrySync: true,
		SynchronousEventHandler: &rowEventCounter{changes, done}, Logger: slog.New(slog.DiscardHandler),
	})
	stream, err := syncer.StartSync(from)
	if err != nil {
		return syncer.Close, err
	}
	// Events go to the handler, so this returns only on a failure or once the handler is done.
	if _, err := stream.GetEvent(ctx); !errors.Is(err, context.Canceled) {
		return syncer.Close, fmt.Errorf("drain the binlog: %w", err)
	}
	return syncer.Close, nil
}
