package binlog

import (
	"context"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// survey reads the log from the start of a file to its present end, or until visit says that it has
// enough. visit gets no format description or heartbeat, and reader.dump is as before the event.
// It asks as server 0, which displaces no replica.
func (l *Log) survey(ctx context.Context, file string, visit func(reader *assembler, e *event) (enough bool, err error)) (dumpState, error) {
	reader := &assembler{dialect: &dialect{}, dump: dumpState{joined: true}}
	conn, err := l.options.Pool.Connect(ctx)
	if err != nil {
		return reader.dump, err
	}
	defer conn.Abort()
	err = conn.Do(ctx, func(client *client.Conn) error {
		if _, err := session.Query(client, replicaSettings); err != nil {
			return err
		}
		if err := send(client, dumpCommand(place{file: file, offset: firstOffset}, dumpNonBlocking|l.dumpFlags(), 0)); err != nil {
			return err
		}
		var packet []byte
		for enough := false; !enough; {
			if packet, err = client.ReadPacketReuseMem(packet[:0]); err != nil {
				return err
			}
			if err := packetError(packet); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return l.explainRefusal(err)
			}
			if enough, err = reader.surveyEvent(packet[1:], visit); err != nil {
				return err
			}
		}
		return nil
	})
	return reader.dump, err
}

func (a *assembler) surveyEvent(data []byte, visit func(*assembler, *event) (bool, error)) (enough bool, err error) {
	var e event
	switch err := e.parse(data, a.dump.hasChecksum); {
	case err != nil:
		return false, err
	case e.kind == formatEvent:
		return false, a.describe(&e)
	case e.kind == heartbeatEvent, e.kind == heartbeatV2Event, e.kind == startEncryptionEvent:
		return false, nil
	case !a.dump.described:
		return false, a.rotate(&e)
	}
	if enough, err = visit(a, &e); enough || err != nil {
		return enough, err
	}
	if e.kind == rotateEvent {
		return false, a.rotate(&e)
	}
	return false, a.advance(&e)
}

// checkFile tells a point's file from a namesake. A dump by GTID may start in another file, and
// a restored server gives its GTIDs out a second time.
func (l *Log) checkFile(ctx context.Context, at point) error {
	var purged bool
	err := l.options.Pool.DoBriefly(ctx, func(conn *client.Conn) (err error) {
		purged, err = findFile(conn, at.place)
		return l.explainRefusal(err)
	})
	if err != nil || purged || at.created == 0 {
		return err
	}
	dump, err := l.survey(ctx, at.file, func(*assembler, *event) (bool, error) { return true, nil })
	if err == nil && dump.described && dump.created != at.created {
		err = namesakeError(at.place)
	}
	return err
}

func namesakeError(at place) error {
	return lostError(at, "another file now has that name, so the log was reset or restored")
}
