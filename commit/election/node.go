// Package election chooses the node that runs a pipeline, with Raft. A single node is a
// cluster of one, with no port and no wait for an election.
//
// Invariants:
//   - Leadership only saves wasted work. Checkpoint records fence a stale leader.
//   - The Raft log holds the members and one empty entry for each election. It is kept in memory
//     and never compacted, so a leader can always bring a node that forgot it up to date.
//   - A node's members are those of its own settings. They are never changed through the log.
//   - Raft knows nodes by name. An address is looked up, and resolved, at each dial.
//
// A Node is safe for concurrent use.
package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

const (
	// silence is how long followers do without a leader, and a leader without a majority.
	silence = 750 * time.Millisecond
	// loneName is the name of a node without a cluster.
	loneName = "local"
)

var (
	errClosed         = errors.New("the election node is closed")
	errLeadershipLost = errors.New("this node is no longer the leader")
)

// Options configure a Node.
type Options struct {
	// Dir holds the Raft state and nothing else. It is made if absent.
	Dir string
	// Peers is nil for a single node.
	Peers *Peers
	// Report answers Peers.Report with a value that has a JSON form.
	Report func(context.Context) any
	Logger *slog.Logger
}

// Node is one member of a Raft cluster.
type Node struct {
	raft    *raft.Raft
	state   *state
	options Options
	// port is nil for a single node.
	port      *port
	restUntil atomic.Pointer[time.Time]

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
	state, err := openState(options.Dir, options.Logger)
	if err != nil {
		return nil, err
	}
	n := &Node{
		state: state, options: options,
		leaderships: make(chan context.Context), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	if err := n.startRaft(); err != nil {
		return nil, errors.Join(err, n.release())
	}
	n.closeOnce = sync.OnceValue(n.close)
	go n.followLeadership()
	return n, nil
}

func (n *Node) startRaft() (err error) {
	cluster := &config.Cluster{Node: loneName, Peers: map[string]string{loneName: ""}}
	var transport raft.Transport
	_, transport = raft.NewInmemTransport(loneName)
	logger := newRaftLogger(n.options.Logger)
	if peers := n.options.Peers; peers != nil {
		if n.port, err = listen(peers, n.options.Logger); err != nil {
			return err
		}
		cluster, transport = peers.cluster, n.port.newTransport(logger)
	}
	settings := raft.DefaultConfig()
	settings.LocalID, settings.Logger = raft.ServerID(cluster.Node), logger
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = silence+time.Millisecond, silence+time.Millisecond, silence
	settings.CommitTimeout, settings.SnapshotThreshold = silence/3, math.MaxUint64
	log, err := newLog(cluster.Names())
	if err == nil {
		n.raft, err = raft.NewRaft(settings, emptyMachine{}, log, n.state, raft.NewDiscardSnapshotStore(), transport)
	}
	if err == nil && len(cluster.Peers) == 1 {
		// A shorter timeout makes a follower look for its leader at once, and so call an election,
		// without the idle cost of timeouts that really are short.
		reloadable := n.raft.ReloadableConfig()
		reloadable.HeartbeatTimeout = silence
		err = n.raft.ReloadConfig(reloadable)
	}
	if err != nil {
		return fmt.Errorf("start Raft: %w", err)
	}
	if n.port != nil {
		n.port.serve(n.answer)
	}
	return nil
}

// Lead waits until the node leads. The context that it returns ends when the node loses
// leadership or is closed.
func (n *Node) Lead(ctx context.Context) (context.Context, error) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-n.stopped:
			return nil, errClosed
		case leading := <-n.leaderships:
			if n.Leads() {
				return leading, nil
			}
			// Raft has stepped down, and is about to say so.
			select {
			case <-leading.Done():
			case <-ctx.Done():
			}
		}
	}
	return nil, context.Cause(ctx)
}

// Leads reports whether the node believes that it is the leader.
func (n *Node) Leads() bool { return n.raft.State() == raft.Leader }

// Leader is the name of the node that this one follows or is. It is empty during an election.
func (n *Node) Leader() string {
	_, id := n.raft.LeaderWithID()
	return string(id)
}

func (n *Node) followLeadership() {
	defer close(n.stopped)
	for isLeader, isOpen := false, true; isOpen; {
		isLeader, isOpen = n.awaitChange(isLeader)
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

// Close gives up leadership and releases the state. Later calls return the first one's result.
func (n *Node) Close() error { return n.closeOnce() }

func (n *Node) close() error {
	close(n.stop)
	<-n.stopped
	return n.release()
}

func (n *Node) release() (err error) {
	// The port goes first, since Raft waits for its calls to nodes that do not answer.
	if n.port != nil {
		n.port.close()
	}
	if n.raft != nil {
		err = n.raft.Shutdown().Error()
	}
	return errors.Join(err, n.state.close())
}
