package session

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// applicationName tells a connection's pipeline and turn, within the server's 63 bytes.
func applicationName(tenure source.Tenure) string {
	if tenure.Pipeline == "" {
		return "cdc-sinkd"
	}
	return fmt.Sprintf("cdc-sinkd %s %d", tenure.Pipeline, tenure.Number)
}

// takeOverQuery needs no grant, since a role may end its own sessions. Of our own turn it ends
// only the slot's holder, which is the sender of a connection that we have lost.
const takeOverQuery = `WITH ours AS MATERIALIZED (
	SELECT pid, substring(application_name FROM ' ([0-9]{1,18})$')::int8 AS turn FROM pg_stat_activity
	WHERE usename = session_user AND datname = current_database() AND starts_with(application_name, 'cdc-sinkd ' || $1 || ' ')
), stale AS MATERIALIZED (
	SELECT pid FROM ours WHERE turn < $2
		OR turn = $2 AND pid IN (SELECT active_pid FROM pg_replication_slots WHERE slot_name = $3)
)
SELECT (SELECT count(pg_terminate_backend(pid)) FROM stale), EXISTS (SELECT FROM ours WHERE turn > $2)`

// TakeOver ends the sessions of the pipeline's earlier turns, with their locks and their hold on
// the slot. It also reports whether a later turn is connected.
func (p *Pool) TakeOver(ctx context.Context, slot string) (ended int, superseded bool, err error) {
	tenure := p.Tenure()
	if tenure.Pipeline == "" {
		return 0, false, nil
	}
	err = p.DoBriefly(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, takeOverQuery, tenure.Pipeline, tenure.Number, slot).Scan(&ended, &superseded)
	})
	return ended, superseded, err
}

// Tenure is the turn that the pool serves.
func (p *Pool) Tenure() source.Tenure { return p.login.options.Tenure }
