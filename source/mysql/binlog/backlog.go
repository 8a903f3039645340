package binlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// Backlog measures the files past a position, and reads how long the server keeps them.
func (l *Log) Backlog(ctx context.Context, after source.Position) (backlog source.Backlog, err error) {
	own, err := ownPosition(after)
	if err != nil {
		return backlog, err
	}
	var files, settings [][]string
	err = l.options.Pool.DoBriefly(ctx, func(conn *client.Conn) (err error) {
		if files, err = session.Query(conn, "SHOW BINARY LOGS"); err == nil {
			settings, err = session.Query(conn, `SHOW GLOBAL VARIABLES
				WHERE variable_name IN ('binlog_expire_logs_seconds', 'expire_logs_days', 'binlog_expire_logs_auto_purge')`)
		}
		return err
	})
	if err != nil {
		return backlog, fmt.Errorf("measure the binlog of %s: %w", l.server.Address, err)
	}
	found := false
	for _, file := range files {
		switch end, err := parsePlace(file[0], file[1]); {
		case err != nil:
		case end.file == own.file:
			found, backlog.Bytes = true, int64(max(end.offset, own.offset)-own.offset)
		case found:
			backlog.Bytes += int64(end.offset)
		}
	}
	if !found || l.isForeign(own) {
		return source.Backlog{}, errors.New("the server does not have the position's binlog file")
	}
	backlog.Retention = retention(settings)
	return backlog, nil
}

func retention(settings [][]string) time.Duration {
	var seconds, days float64
	for _, setting := range settings {
		number, _ := strconv.ParseFloat(setting[1], 64) // the switch is no number
		switch {
		case setting[1] == "OFF":
			return 0
		case setting[0] == "expire_logs_days":
			days = number
		case setting[0] == "binlog_expire_logs_seconds":
			seconds = number
		}
	}
	if seconds == 0 {
		seconds = days * 24 * 60 * 60
	}
	return time.Duration(seconds) * time.Second
}
