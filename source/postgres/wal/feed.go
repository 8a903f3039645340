package wal

import (
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// feedBytes is how much is read ahead before the server is made to wait.
const feedBytes = 1 << 20

var errLogEnded = errors.New("the server ended the log")

// feed is one replication connection. One goroutine reads ahead, and another reports to the
// server, so that it keeps the connection however slowly the messages are taken.
type feed struct {
	conn   net.Conn
	opened time.Time
	// ready receives when there is something to take, and prompt when a status is due.
	ready, prompt chan struct{}
	// closing is closed by close, and the others when their goroutine has ended.
	closing, readerDone, reporterDone chan struct{}
	// received is the place of the last keepalive, and confirmed what the server may forget.
	received, confirmed atomic.Uint64

	mu   sync.Mutex
	room sync.Cond
	// queue has the messages not yet taken, each after its length.
	queue  []byte
	err    error
	closed bool
}

func startFeed(raw *pgconn.HijackedConn, statusPeriod time.Duration) *feed {
	f := &feed{
		conn: raw.Conn, opened: time.Now(), ready: make(chan struct{}, 1), prompt: make(chan struct{}, 1),
		closing: make(chan struct{}), readerDone: make(chan struct{}), reporterDone: make(chan struct{}),
	}
	f.room.L = &f.mu
	go func() {
		defer close(f.readerDone)
		f.fail(f.read(raw.Frontend))
	}()
	go func() {
		defer close(f.reporterDone)
		if err := f.report(statusPeriod); err != nil {
			f.fail(err)
		}
	}()
	return f
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *feed) read(frontend *pgproto3.Frontend) error {
	for {
		message, err := frontend.Receive()
		if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return errLogEnded
		case *pgproto3.CopyData:
			if len(m.Data) > 0 && m.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
				keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(m.Data[1:])
				if err != nil {
					return err
				}
				f.received.Store(uint64(keepalive.ServerWALEnd))
				if keepalive.ReplyRequested {
					signal(f.prompt)
				}
			}
			f.push(m.Data)
		}
	}
}

func (f *feed) push(message []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.queue) >= feedBytes && !f.closed {
		f.room.Wait()
	}
	if f.closed {
		return
	}
	if len(f.queue) == 0 {
		signal(f.ready)
	}
	f.queue = append(binary.BigEndian.AppendUint32(f.queue, uint32(len(message))), message...)
}

func (f *feed) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.err = err
	}
	signal(f.ready)
}

// take returns the queued messages in exchange for a spent buffer. It returns the connection's
// error once there are none.
func (f *feed) take(spent []byte) ([]byte, error) {
	if cap(spent) > 2*feedBytes {
		spent = nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.queue) == 0 {
		return spent[:0], f.err
	}
	taken := f.queue
	f.queue = spent[:0]
	f.room.Signal()
	return taken, nil
}

func (f *feed) confirm(lsn pglogrepl.LSN) {
	f.confirmed.Store(uint64(lsn))
	signal(f.prompt)
}

func (f *feed) report(period time.Duration) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var out []byte
	for last := false; !last; {
		ping := false
		select {
		case <-ticker.C:
			ping = true
		case <-f.prompt:
		case <-f.closing:
			last = true
		}
		out = out[:0]
		if confirmed := f.confirmed.Load(); confirmed != 0 {
			out = appendStatus(out, confirmed, confirmed, false)
		}
		// The status that stands has no flush position. The server then neither delays its
		// shutdown until our next checkpoint, nor makes commits wait for us as for a replica.
		out = appendStatus(out, f.received.Load(), 0, ping)
		if last {
			out = append(out, 'X', 0, 0, 0, 4) // Terminate
		}
		if _, err := f.conn.Write(out); err != nil {
			return err
		}
	}
	return nil
}

// appendStatus encodes a standby status update. pglogrepl's would confirm the written position
// in place of a zero flush position.
func appendStatus(out []byte, written, flushed uint64, ping bool) []byte {
	out = append(out, 'd', 0, 0, 0, 4+1+4*8+1, pglogrepl.StandbyStatusUpdateByteID)
	for _, field := range [...]uint64{written, flushed, flushed, uint64(time.Now().UnixMicro() - epochMicros)} {
		out = binary.BigEndian.AppendUint64(out, field)
	}
	if ping {
		return append(out, 1)
	}
	return append(out, 0)
}

// close sends a last status, and gives the server a moment to take it and release the slot.
func (f *feed) close() {
	_ = f.conn.SetDeadline(time.Now().Add(closeTimeout)) // it fails only if the connection has
	f.mu.Lock()
	f.closed = true
	f.room.Signal()
	f.mu.Unlock()
	close(f.closing)
	<-f.reporterDone
	<-f.readerDone
	_ = f.conn.Close() // the server has hung up, or does not answer
}
