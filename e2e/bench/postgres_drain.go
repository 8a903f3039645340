package main

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func drainPostgresTable(ctx context.Context, source *testbed.Server, table string) (int, error) {
	session, err := source.DialPostgres("")
	if err != nil {
		return 0, err
	}
	defer session.Close()
	copied, err := session.Conn.CopyTo(ctx, io.Discard, "COPY "+table+" TO STDOUT")
	return int(copied.RowsAffected()), err
}

// markWAL gives the drain a slot of its own, on the daemon's publication.
func markWAL(source *testbed.Server) (logDrain, error) {
	err := source.RunScript("SELECT pg_create_logical_replication_slot('drain', 'pgoutput')")
	return func(ctx context.Context, changes int) (func(), error) {
		session, err := source.DialPostgres("replication=database")
		if err != nil {
			return func() {}, err
		}
		return session.Close, drainWAL(ctx, session, changes)
	}, err
}

// drainWAL looks at nothing of a pgoutput message but its kind.
func drainWAL(ctx context.Context, session testbed.PostgresSession, changes int) error {
	// One deadline and the bare protocol, since watching a context for each message would slow the drain.
	deadline, _ := ctx.Deadline()
	if err := session.Conn.Conn().SetDeadline(deadline); err != nil {
		return err
	}
	server := session.Conn.Frontend()
	server.Send(&pgproto3.Query{
		String: "START_REPLICATION SLOT drain LOGICAL 0/0 (proto_version '1', publication_names '" + testbed.Slot + "')",
	})
	if err := server.Flush(); err != nil {
		return err
	}
	const walData, walHeaderBytes = 'w', 25
	for changes > 0 {
		message, err := server.Receive()
		if err != nil {
			return fmt.Errorf("drain the WAL: %w", err)
		}
		switch message := message.(type) {
		case *pgproto3.ErrorResponse:
			return fmt.Errorf("drain the WAL: %s", message.Message)
		case *pgproto3.CopyData:
			if message.Data[0] != walData {
				continue
			}
			if kind := message.Data[walHeaderBytes]; kind == 'I' || kind == 'U' || kind == 'D' {
				changes--
			}
		}
	}
	return nil
}
