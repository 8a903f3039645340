package e2e_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A cluster is a mirror that three nodes run.
type cluster struct {
	*mirror
	*testbed.Cluster
}

func newCluster(m *mirror) cluster {
	m.t.Helper()
	nodes, err := testbed.NewCluster(m.Pipeline)
	m.must(err)
	m.t.Cleanup(func() {
		if logs := nodes.Close(); m.t.Failed() {
			m.t.Log(logs)
		}
	})
	return cluster{m, nodes}
}

func (c cluster) up(nodes ...*testbed.Node) {
	c.t.Helper()
	for _, n := range nodes {
		c.must(n.Up())
	}
	for _, n := range nodes {
		c.must(c.Await(func() error { return n.Get("/readyz", nil) }))
	}
}

func (c cluster) leader(passOver ...*testbed.Node) *testbed.Node {
	c.t.Helper()
	leader, err := c.Leader(passOver...)
	c.must(err)
	return leader
}

func (c cluster) awaitMirrored(table string) {
	c.t.Helper()
	c.must(c.Await(func() error {
		_, err := c.Verify(c.source, c.database, table)
		return err
	}))
}

func (c cluster) awaitLive(n *testbed.Node, what string, reached func(testbed.LiveStatus) bool) {
	c.t.Helper()
	c.must(c.Await(func() error {
		var status testbed.LiveStatus
		err := n.Get("/api/v1/status", &status)
		if err == nil && !reached(status) {
			err = fmt.Errorf("want %s, but node %s has the status %+v", what, n.Name, status)
		}
		return err
	}))
}

func TestOneNodeGrowsIntoAClusterWithoutANewCopy(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.MariaDB, notesTable), testbed.Settings{"daemon/checkpoint.interval": "100ms"})
	single := m.startDaemon()
	m.awaitEqual(single, "notes")

	c := newCluster(m)
	c.up(c.Nodes[1:]...)
	c.awaitLive(c.Nodes[1], "a wait for the single daemon", func(s testbed.LiveStatus) bool { return s.Problem != "" && s.Cluster.Leader == "" })
	m.must(c.Nodes[1].Daemon.Signal(syscall.SIGHUP)) // which it must survive, though it is still starting
	m.must(single.Terminate())
	c.up(c.Nodes[0])
	m.exec("UPDATE notes SET body = 'clustered' WHERE id = 1")
	c.awaitMirrored("notes")
	for _, n := range c.Nodes {
		c.must(c.Await(func() error { return c.describesCluster(n) }))
	}
	assertExplains(t, m.expectExit(testbed.ExitFailed, "run", m.File, "--until-caught-up"), "another daemon is already running")

	// Without a majority nobody leads, yet the last node is ready and knows the tables.
	last := c.leader()
	for _, n := range c.Nodes {
		if n != last {
			m.must(n.Terminate())
		}
	}
	c.awaitLive(last, "no leader", func(s testbed.LiveStatus) bool {
		return s.Cluster.Leader == "" && s.Problem != "" && s.LagSeconds == nil && s.Streaming()
	})
	m.must(last.Get("/readyz", nil))
	m.must(last.Terminate())
	m.assertEqual("notes")
	m.assertCopiedOnce()
}

// describesCluster checks what a node says through the verb, the status route and its metrics.
func (c cluster) describesCluster(n *testbed.Node) error {
	leader := c.leader()
	printed, err := n.LiveStatus()
	c.must(err)
	var served testbed.LiveStatus
	c.must(n.Get("/api/v1/status", &served))
	for _, s := range []testbed.LiveStatus{printed, served} {
		if s.Cluster.Node != n.Name || s.Cluster.Leader != leader.Name || len(s.Cluster.Members) != len(c.Nodes) ||
			!s.Streaming() || s.LagSeconds == nil || s.Problem != "" {
			return fmt.Errorf("%s leads, but node %s has the status %+v", leader.Name, n.Name, s)
		}
	}
	lag, err := n.Metrics().Sum("cdc_sinkd_lag_seconds")
	if err == nil && math.IsNaN(lag) == (n == leader) {
		err = fmt.Errorf("%s leads, and node %s has the lag %v", leader.Name, n.Name, lag)
	}
	return err
}

func TestAStoppingLeaderTakesALastCheckpoint(t *testing.T) {
	t.Parallel()
	c := newCluster(newMirror(t, startShop(t, testbed.Postgres, notesTable), testbed.Settings{"daemon/checkpoint.interval": "1h"}))
	c.up(c.Nodes...)
	c.awaitMirrored("notes")
	leader := c.leader()
	copied := c.awaitMetric(leader.Daemon, leader.Metrics(), "cdc_sinkd_rows_total", notesRows)
	for n := 1; n <= 2; n++ {
		c.exec(fmt.Sprintf("INSERT INTO notes VALUES (%d, 'late')", 100+n))
		c.awaitMetric(leader.Daemon, leader.Metrics(), "cdc_sinkd_rows_total", copied+float64(n))
	}
	c.must(leader.Terminate())
	result, err := leader.Daemon.Result()
	c.must(err)
	assertLogged(t, result, "handed the leadership over")
	c.assertEqual("notes")
}

func TestAFencedSingleDaemonExitsAndAFencedNodeFollows(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.MariaDB, notesTable), testbed.Settings{"daemon/checkpoint.interval": "100ms"})
	m.catchUp()
	alone := *m.Pipeline
	alone.File += ".alone"
	m.must(os.Rename(m.File, alone.File))
	c := newCluster(m)
	c.up(c.Nodes...)
	m.exec("UPDATE notes SET body = 'clustered' WHERE id = 1")
	c.awaitMirrored("notes")

	// A daemon on a host that shares no file locks would find none. The idle cluster lets it take over.
	m.must(os.Remove(filepath.Join(m.Warehouse, "_cdc_sinkd", "shop", "lock")))
	before := m.status().Checkpoint
	stray, err := alone.Start("run", alone.File)
	m.must(err)
	defer stray.Kill()
	m.must(stray.Await(func() error {
		status, err := alone.Status()
		if err == nil && status.Checkpoint == before {
			err = errors.New("the stray daemon has written no record")
		}
		return err
	}))

	// Each side learns at its next record that it is fenced. The pauses let the cluster write its first.
	for pause := 200 * time.Millisecond; stray.Running() && pause < time.Minute; pause *= 2 {
		m.exec(fmt.Sprintf("UPDATE notes SET body = '%s' WHERE id = 2", pause))
		select {
		case <-stray.Exited():
		case <-time.After(pause):
		}
	}
	result, err := stray.Result()
	m.must(err)
	if result.ExitCode != testbed.ExitFailed {
		t.Fatalf("want the stray daemon fenced, but %s", result)
	}
	assertLogged(t, result, "another daemon has taken over")
	c.awaitMirrored("notes")
	m.assertCopiedOnce()
	if logs := c.Close(); !strings.Contains(logs, "another daemon has taken over") {
		t.Errorf("no node was fenced:\n%s", logs)
	}
}

func TestPauseAndResyncSurviveAFailover(t *testing.T) {
	t.Parallel()
	bank := bank{testbed.Postgres, 300}
	c := newCluster(newMirror(t, startShop(t, bank.flavor, bank.schema()), testbed.Settings{"daemon/checkpoint.interval": "200ms"}))
	c.up(c.Nodes...)
	c.awaitLive(c.leader(), "every table streaming", func(s testbed.LiveStatus) bool { return s.Streaming() })
	load := bank.openPaced(c.mirror, 20*time.Millisecond)
	failOver := func() (successor *testbed.Node) {
		leader := c.leader()
		c.must(leader.Kill())
		successor = c.leader()
		c.up(leader)
		return successor
	}

	c.expectExit(testbed.ExitDone, "pause", c.File, "public.accounts")
	c.awaitState(c.leader().Daemon, "accounts", "paused")
	withheldAt := c.latestSnapshot("accounts")
	c.awaitSnapshots(failOver().Daemon, "ledger", 3)
	if state, latest := c.tableStatus("accounts").State, c.latestSnapshot("accounts"); state != "paused" || latest != withheldAt {
		t.Fatalf("accounts is %s at snapshot %d, want it paused at %d", state, latest, withheldAt)
	}
	c.expectExit(testbed.ExitDone, "resume", c.File, "public.accounts")

	// Only the leader is throttled, so it leaves the copy to its successor.
	leader := c.leader()
	c.must(c.Configure(testbed.Settings{"daemon/copy.max-rows-per-second": "1"}))
	c.must(leader.Daemon.Signal(syscall.SIGHUP))
	c.awaitMetric(leader.Daemon, leader.Metrics(), "cdc_sinkd_reloads_total", 1)
	c.must(c.Configure(testbed.Settings{"daemon/copy.max-rows-per-second": "0"}))
	c.awaitSnapshots(leader.Daemon, "ledger", 3)
	c.expectExit(testbed.ExitDone, "resync", c.File, "public.accounts")
	c.awaitState(leader.Daemon, "accounts", "copying")
	failOver()
	c.awaitLive(c.leader(), "a second copy", func(s testbed.LiveStatus) bool { return s.Streaming() && s.Table("public.accounts").Copies > 1 })

	c.must(load.Stop())
	c.awaitMirrored("accounts")
	c.awaitMirrored("ledger")
	c.assertCopies("accounts", 2)
	c.assertCopies("ledger", 1)
}
