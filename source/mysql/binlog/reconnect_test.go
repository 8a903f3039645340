package binlog

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// faultyProxy forwards connections to a test's server, but only so many bytes of each answer.
// It returns its port, and a count of the connections that reached the limit.
func faultyProxy(t *testing.T, server *testbed.Server, limitBytes int64, hangs bool) (int, *atomic.Int32) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(server.Host)})
	testbed.Must(t, err)
	var faults atomic.Int32
	var running sync.WaitGroup
	forward := func(client net.Conn) {
		upstream, err := net.Dial("tcp", server.Addr())
		if err != nil {
			t.Error(err)
			return
		}
		running.Go(func() {
			_, _ = io.Copy(upstream, client) // until either side closes
			_, _ = upstream.Close(), client.Close()
		})
		if _, err := io.CopyN(client, upstream, limitBytes); err == nil {
			if faults.Add(1); hangs {
				return
			}
		}
		_ = client.Close()
	}
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { forward(client) })
		}
	})
	t.Cleanup(func() {
		testbed.Must(t, listener.Close())
		running.Wait()
	})
	return listener.Addr().(*net.TCPAddr).Port, &faults
}

func testCutConnections(t *testing.T, server *testbed.Server) {
	port, faults := faultyProxy(t, server, 350_000, false)
	f := followVia(t, server, port, time.Hour, "a")
	f.exec("XA START 'held';" + insertMany("a", -100, 10) + "XA END 'held'; XA PREPARE 'held'")
	for i := range 12 {
		f.exec(insertMany("a", i*100, 100))
	}
	f.exec("XA COMMIT 'held'")
	f.wantMirrored("a")
	if faults.Load() < 3 {
		t.Errorf("only %d connections were cut", faults.Load())
	}
}

func testSilentPeer(t *testing.T, server *testbed.Server) {
	port, faults := faultyProxy(t, server, 350_000, true)
	f := followVia(t, server, port, 100*time.Millisecond, "a")
	f.exec(insertMany("a", 0, 200) + insertMany("a", 200, 200))
	f.wantMirrored("a")
	if faults.Load() == 0 {
		t.Error("no connection hung")
	}
}

func testSameServerID(t *testing.T, server *testbed.Server) {
	f := follow(t, server)
	rival, err := f.log.Stream(f.ctx, f.position)
	testbed.Must(t, err)
	if err := f.failure(); !strings.Contains(err.Error(), "another replica") || errors.Is(err, source.ErrPositionLost) {
		t.Errorf("got %v", err)
	}
	testbed.Must(t, rival.Close())
}

func testCloseEndsTheDump(t *testing.T, server *testbed.Server) {
	f := follow(t, server)
	dumps := func() int {
		rows, err := server.Query("SELECT 1 FROM information_schema.PROCESSLIST WHERE COMMAND LIKE 'Binlog Dump%' " +
			"AND ID = " + f.stream.(*stream).link.thread.Load().id)
		testbed.Must(t, err)
		return len(rows)
	}
	if dumps() != 1 {
		t.Fatal("the dump is not in the process list")
	}
	testbed.Must(t, f.stream.Close())
	for dumps() > 0 {
		testbed.Must(t, clock.Sleep(f.ctx, clock.System{}, 5*time.Millisecond))
	}
}

func testServerRestart(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a")
	f.exec("INSERT INTO a VALUES (1, 1, ''); XA START 'x'; INSERT INTO a VALUES (2, 2, ''); XA END 'x'; XA PREPARE 'x'")
	f.wantMirrored("a")
	server.Stop(t)
	wake := make(chan struct{})
	close(wake)
	for f.stream.(*stream).link.failures < 2 {
		_, err := f.stream.Next(f.ctx, wake)
		testbed.Must(t, err)
		time.Sleep(time.Millisecond)
	}
	server.Restart(t)
	f.exec("XA COMMIT 'x'; UPDATE a SET n = 9")
	f.wantMirrored("a")
}

// purge removes all files but a new one. The server keeps those that it still uses, for a moment.
func (f *follower) purge() {
	f.t.Helper()
	for {
		f.exec("FLUSH BINARY LOGS")
		f.exec(fmt.Sprintf("PURGE BINARY LOGS TO '%s'", f.head().(*position).file))
		files, err := f.server.Query("SHOW BINARY LOGS")
		testbed.Must(f.t, err)
		if len(files) == 1 {
			return
		}
		testbed.Must(f.t, clock.Sleep(f.ctx, clock.System{}, 20*time.Millisecond))
	}
}

func (f *follower) wantPositionLost() {
	f.t.Helper()
	err := f.open()
	if err == nil {
		err = f.failure()
	}
	if !errors.Is(err, source.ErrPositionLost) {
		f.t.Fatalf("from %s: %v", f.position, err)
	}
	f.close()
}

func testPurgedLog(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a")
	f.exec("XA START 'old'; INSERT INTO a VALUES (1, 1, ''); XA END 'old'; XA PREPARE 'old'")
	f.wantMirrored("a")
	f.purge()
	f.catchUp()
	f.restart()
	f.exec("XA COMMIT 'old'")
	f.wantNotices("gap .")

	f.close()
	f.purge()
	if f.hasGTIDs() { // they show that nothing was missed
		testbed.Must(t, f.open())
		f.wantNotices()
		f.close()
	}
	f.exec("INSERT INTO a VALUES (2, 2, '')")
	f.purge()
	f.wantPositionLost()
}

func testResetLog(t *testing.T, server *testbed.Server) {
	reset := "RESET BINARY LOGS AND GTIDS;"
	if server.Flavor == testbed.MariaDB {
		reset = "RESET MASTER;"
	}
	f := follow(t, server, "a")
	f.close()
	f.exec(reset + "INSERT INTO a VALUES (1, 1, '')")
	f.wantPositionLost()

	// The new log has grown past the old position.
	f.position = f.head()
	f.exec(reset + insertMany("a", 10, 5) + insertMany("a", 20, 5))
	f.wantPositionLost()

	// A running dump notices nothing while the new log is shorter.
	f.position = f.head()
	testbed.Must(t, f.open())
	f.exec(reset)
	f.head()
	if err := f.failure(); !errors.Is(err, source.ErrPositionLost) {
		t.Errorf("under a running stream: %v", err)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	const giveUpAfter = time.Minute
	var l link
	start := time.Unix(0, 0)
	now := start
	for pause, retry := l.noteFailure(now, false, giveUpAfter); retry; pause, retry = l.noteFailure(now, false, giveUpAfter) {
		if pause < firstRetryPause || pause > lastRetryPause {
			t.Fatalf("a pause of %s", pause)
		}
		now = now.Add(pause)
	}
	if waited := now.Sub(start); waited < giveUpAfter || waited > giveUpAfter+lastRetryPause {
		t.Errorf("gave up after %s", waited)
	}
	if pause, retry := l.noteFailure(now, true, giveUpAfter); !retry || pause != firstRetryPause {
		t.Errorf("after a healthy connection: pause %s, retry %t", pause, retry)
	}
}
