package election

import (
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

// rig is the nodes of one cluster, in this process and on loopback.
type rig struct {
	t       *testing.T
	dir     string
	members map[string]string
	nodes   map[string]*Node
}

func newRig(t *testing.T, names ...string) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), members: map[string]string{}, nodes: map[string]*Node{}}
	for _, name := range names {
		r.members[name] = freeAddress(t)
	}
	t.Cleanup(func() {
		for name := range r.nodes {
			r.stop(name)
		}
	})
	return r
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

func (r *rig) settings(name string) *config.Cluster {
	return &config.Cluster{Node: name, Listen: r.members[name], Peers: maps.Clone(r.members)}
}

func (r *rig) start(names ...string) {
	for _, name := range names {
		r.startWith(r.settings(name))
	}
}

func (r *rig) startWith(cluster *config.Cluster) {
	peers, err := NewPeers("shop", cluster)
	must(r.t, err)
	r.nodes[cluster.Node], err = Start(Options{
		Dir: filepath.Join(r.dir, cluster.Node), Peers: peers, Report: func(context.Context) any { return cluster.Node },
	})
	must(r.t, err)
}

func (r *rig) stop(name string) {
	must(r.t, r.nodes[name].Close())
	delete(r.nodes, name)
}

// leader waits until the running nodes agree on one of them, and have its log.
func (r *rig) leader() string {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for name, candidate := range r.nodes {
			agreed := candidate.Leads()
			for _, node := range r.nodes {
				agreed = agreed && node.Leader() == name && node.raft.LastIndex() >= candidate.raft.LastIndex()
			}
			if agreed {
				return name
			}
		}
	}
	r.t.Fatal("the nodes agree on no leader")
	return ""
}

func TestNodesThatForgetRejoin(t *testing.T) {
	names := []string{"a", "b", "c"}
	r := newRig(t, names...)
	r.start(names...)
	random := rand.New(rand.NewPCG(1, 0))
	for range 8 {
		r.nodes[r.leader()].HandOver(t.Context())
		r.leader()
		// Two at once are a majority that knows nothing of what the third has committed.
		for _, i := range random.Perm(3)[:1+random.IntN(2)] {
			r.stop(names[i])
			must(t, os.RemoveAll(filepath.Join(r.dir, names[i])))
			r.start(names[i])
		}
	}
	r.leader()
}

func TestAnElectionNeedsNoRoomOnDisk(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.start("a", "b", "c")
	first := r.leader()
	for _, node := range r.nodes {
		must(t, node.state.disk.Close()) // so that every write fails
	}
	r.stop(first)
	r.leader()
}

func TestMembersChangeByRestartingNodesInTurn(t *testing.T) {
	r := newRig(t, "a")
	r.start("a")
	r.leader()
	r.members["b"], r.members["c"] = freeAddress(t), freeAddress(t)
	r.start("b", "c")
	r.stop("a")
	r.start("a")
	r.leader()

	// d replaces a, and b moves.
	r.stop("a")
	delete(r.members, "a")
	r.members["b"], r.members["d"] = freeAddress(t), freeAddress(t)
	r.start("d")
	for _, name := range []string{"b", "c"} {
		r.stop(name)
		r.start(name)
	}
	r.stop(r.leader())
	r.leader()
}

func TestANameThatDoesNotResolveIsNoFault(t *testing.T) {
	r := newRig(t, "a", "b")
	r.members["c"] = "not..resolvable:9471" // refused by the resolver without a query
	_, port, err := net.SplitHostPort(r.members["b"])
	must(t, err)
	r.members["b"] = "localhost:" + port
	r.start("a", "b")
	r.leader()
}

func TestHandOverSkipsNodesThatRestOrAreDown(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.start("a", "b", "c")
	// A busy machine can hold an election of its own, so only the outcome of a whole round counts.
	for range 10 {
		turn := r.nodes[r.leader()].options.Peers.InTurn()
		for _, node := range r.nodes {
			node.Rest(time.Hour)
		}
		if r.nodes[turn[0]].HandOver(t.Context()) {
			continue
		}
		r.nodes[turn[2]].Rest(0)
		if !r.nodes[turn[0]].HandOver(t.Context()) || r.leader() != turn[2] {
			continue
		}
		r.stop(turn[0])
		r.nodes[turn[1]].Rest(0)
		if r.nodes[turn[2]].HandOver(t.Context()) && r.leader() == turn[1] {
			return
		}
		r.start(turn[0])
	}
	t.Fatal("no round of hand-overs went to the nodes that were fit")
}
