package combined_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A fault lasts for as long as its call of wait, and mends what it broke.
type fault struct {
	name   string
	strike func(r *trial, victim *testbed.Node, wait func()) error
}

var (
	sigkill = fault{"SIGKILL", func(r *trial, n *testbed.Node, wait func()) error {
		err := r.kill(n)
		wait()
		return errors.Join(err, r.start(n))
	}}
	sigterm = fault{"SIGTERM", func(r *trial, n *testbed.Node, wait func()) error {
		err := r.terminate(n)
		wait()
		return errors.Join(err, r.start(n))
	}}
	sigstop = fault{"SIGSTOP", func(_ *trial, n *testbed.Node, wait func()) error {
		err := n.Freeze()
		wait()
		wait() // often past an election
		return errors.Join(err, n.Thaw())
	}}
	lostState = fault{"a lost state folder", func(r *trial, n *testbed.Node, _ func()) error {
		return errors.Join(r.kill(n), os.RemoveAll(n.StateDir), r.start(n))
	}}
	cutSource = fault{"a cut from the source", func(r *trial, _ *testbed.Node, wait func()) error {
		r.toSource.Cut()
		wait()
		r.toSource.Redirect(r.source.Addr())
		return nil
	}}
	failingStore = fault{"a failing store", func(r *trial, _ *testbed.Node, wait func()) error {
		// A daemon that has lost its state folder, and so has never reached the store, would not wait for it.
		err := r.await(patience, func() (err error) {
			for _, n := range r.cluster.Nodes {
				_, missing := os.Stat(filepath.Join(n.StateDir, "raft"))
				err = errors.Join(err, missing)
			}
			return err
		})
		r.lake.proxy.Meddle(testbed.S3Faults["500"])
		wait()
		r.troubleStore()
		return err
	}}
)

func (r *trial) strike(d dice) error {
	faults := []fault{sigkill, sigkill, sigkill, sigterm, sigstop, lostState, cutSource}
	if r.lake.proxy != nil {
		faults = append(faults, failingStore, failingStore)
		r.troubleStore()
		defer r.lake.proxy.Meddle(nil)
	}
	for range d.IntN(3) {
		d.rest(2 * time.Second)
		f, victim := pick(d, faults...), pick(d, r.cluster.Nodes...)
		if !d.oneIn(4) && r.nodes > 1 {
			victim = r.leaderOr(victim)
		}
		r.journal.note("%s, for %s", f.name, victim.Name)
		if err := f.strike(r, victim, func() { d.rest(2 * time.Second) }); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		r.journal.note("%s is over", f.name)
	}
	return nil
}

func (r *trial) troubleStore() {
	r.lake.proxy.Meddle(testbed.Sometimes(0.03, new(atomic.Int64), slices.Collect(maps.Values(testbed.S3Faults))...))
}

func (r *trial) leaderOr(other *testbed.Node) *testbed.Node {
	for _, n := range r.cluster.Nodes {
		if leads, err := n.Metrics().Sum("cdc_sinkd_raft_leader"); err == nil && leads == 1 {
			return n
		}
	}
	return other
}

func (r *trial) start(n *testbed.Node) error {
	r.journal.note("%s starts", n.Name)
	return n.Up()
}

// kill returns an error if the daemon had ended by itself.
func (r *trial) kill(n *testbed.Node) error {
	err := n.Kill()
	r.reap(n)
	return err
}

func (r *trial) terminate(n *testbed.Node) error {
	err := n.Terminate()
	if result := r.reap(n); result.ExitCode == -1 && len(result.Stderr) == 0 {
		return nil // it was too young to catch the signal
	}
	return err
}

func (r *trial) reap(n *testbed.Node) (result testbed.Result) {
	if n.Daemon != nil {
		result, _ = n.Daemon.Result() // it has ended, so this cannot time out
		r.journal.addLog(n.Name, result.Stderr)
		n.Daemon = nil
	}
	return result
}
