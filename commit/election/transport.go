package election

import (
	"errors"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// transport asks for votes over new connections. A kept one would date from the last election,
// and if the other node has restarted or moved since, finding that out would cost this one.
type transport struct {
	*raft.NetworkTransport
	ballots *raft.NetworkTransport
}

func (p *port) newTransport(logger hclog.Logger) transport {
	over := func(incoming <-chan net.Conn, kept int) *raft.NetworkTransport {
		return raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: &streams{port: p, incoming: incoming, closed: make(chan struct{})},
			Logger: logger, Timeout: callTimeout, MaxPool: kept, MaxRPCsInFlight: 1,
		})
	}
	return transport{NetworkTransport: over(p.forRaft, 2), ballots: over(nil, 0)}
}

func (t transport) RequestVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return t.ballots.RequestVote(id, to, request, response)
}

func (t transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return t.ballots.RequestPreVote(id, to, request, response)
}

func (t transport) Close() error { return errors.Join(t.NetworkTransport.Close(), t.ballots.Close()) }

// streams is a port as a raft.StreamLayer, whose addresses are the nodes' names.
type streams struct {
	port     *port
	incoming <-chan net.Conn
	closed   chan struct{}
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.incoming:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *streams) Dial(node raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	return s.port.dial(string(node))
}

func (s *streams) Addr() net.Addr { return nodeName(s.port.peers.cluster.Node) }

func (s *streams) Close() error {
	close(s.closed)
	return nil
}

type nodeName string

func (nodeName) Network() string  { return "node" }
func (n nodeName) String() string { return string(n) }
