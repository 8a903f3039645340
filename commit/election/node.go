// Package election chooses the node that runs a pipeline, with Raft. A single node is a
// cluster of one, with no port and no wait for an election.
//
// Invariants:
//   - The Raft log holds no rows and no positions, so its folder is safe to lose.
//   - Leadership only saves wasted work. Checkpoint records fence a stale leader.
//   - The state's size does not grow with the number of restarts.
//
// A Node is safe for concurrent use.
package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

var (
	errClosed         = errors.New("the election node is closed")
	errLeadershipLost = errors.New("this node is no longer the leader")
)

// Options configure a Node.
type Options struct {
	// Dir holds the Raft state and nothing else. It is made if absent.
	Dir    string
	NodeID string
	Logger *slog.Logger
}

// Node is one member of a Raft cluster.
type Node struct {
	raft   *raft.Raft
	state  *state
	logger *slog.Logger

	// leaderships offers the context of the current term for as long as the node leads.
	leaderships chan context.Context
	stop        chan struct{}
	stopped     chan struct{}
	closeOnce   func() error
}

// Start opens or creates the state in options.Dir and stands for election.
func Start(options Options) (*Node, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(options.NodeID)
	config.Logger = newRaftLogger(options.Logger)
	config.TrailingLogs = 1
	if err := raft.ValidateConfig(config); err != nil {
		return nil, fmt.Errorf("configure Raft: %w", err)
	}
	state, err := openState(options.Dir, config)
	if err != nil {
		return nil, err
	}
	instance, err := state.startRaft(config)
	if err != nil {
		return nil, errors.Join(err, state.close())
	}
	n := &Node{
		raft: instance, state: state, logger: options.Logger,
		leaderships: make(chan context.Context), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	n.closeOnce = sync.OnceValue(n.close)
	go n.followLeadership()

	// A shorter timeout makes a follower look for its leader at once, and so call an election,
	// without the idle cost of timeouts that really are short.
	reloadable := instance.ReloadableConfig()
	reloadable.HeartbeatTimeout -= time.Millisecond
	if err := instance.ReloadConfig(reloadable); err != nil {
		return nil, errors.Join(fmt.Errorf("call an election: %w", err), n.Close())
	}
	return n, nil
}

// Lead waits until the node leads. The context that it returns ends with ctx, or when the
// node loses leadership or is closed.
func (n *Node) Lead(ctx context.Context) (context.Context, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-n.stopped:
		return nil, errClosed
	case term := <-n.leaderships:
		leading, cancel := context.WithCancelCause(ctx)
		context.AfterFunc(term, func() { cancel(context.Cause(term)) })
		return leading, nil
	}
}

func (n *Node) followLeadership() {
	defer close(n.stopped)
	for isLeader := false; ; {
		if isLeader {
			n.trimLog()
		}
		var isOpen bool
		if isLeader, isOpen = n.awaitChange(isLeader); !isOpen {
			return
		}
	}
}

// awaitChange serves callers of Lead, if the node leads, until Raft reports a change.
func (n *Node) awaitChange(isLeader bool) (leadsNow, isOpen bool) {
	term, endTerm := context.WithCancelCause(context.Background())
	var offers chan context.Context
	if isLeader {
		offers = n.leaderships
	}
	for {
		select {
		case offers <- term:
		case leadsNow = <-n.raft.LeaderCh():
			endTerm(errLeadershipLost)
			return leadsNow, true
		case <-n.stop:
			endTerm(errClosed)
			return false, false
		}
	}
}

// trimLog drops the entries that each term adds. Raft's own trigger waits minutes and for
// thousands of entries, which a daemon that keeps restarting never reaches.
func (n *Node) trimLog() {
	const longestLog = 32
	length, err := n.state.logLength()
	if err == nil && length > longestLog {
		// A snapshot covers only what the state machine has seen, and it sees a barrier.
		if err = n.raft.Barrier(0).Error(); err == nil {
			err = n.raft.Snapshot().Error()
		}
	}
	if err != nil {
		n.logger.Warn("cannot trim the Raft log", "error", err)
	}
}

// Close gives up leadership and releases the state. Later calls return the first one's result.
func (n *Node) Close() error { return n.closeOnce() }

func (n *Node) close() error {
	close(n.stop)
	<-n.stopped
	return errors.Join(n.raft.Shutdown().Error(), n.state.close())
}
