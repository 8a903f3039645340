package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
)

// maxGreetings bounds the connections that have not yet said who they are, or await a reply.
const maxGreetings = 256

// port is a node's listener, and the owner of all its connections.
type port struct {
	peers    *Peers
	logger   *slog.Logger
	listener net.Listener
	// forRaft has the admitted connections that speak Raft.
	forRaft chan net.Conn
	// complaints limits the log lines about each node that cannot be reached.
	complaints map[string]*rate.Sometimes

	open     context.Context
	shut     context.CancelFunc
	handlers sync.WaitGroup
}

func listen(peers *Peers, logger *slog.Logger) (*port, error) {
	listener, err := net.Listen("tcp", peers.cluster.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen for the other nodes: %w; set daemon.cluster.listen to a free address of this host", err)
	}
	p := &port{peers: peers, logger: logger, listener: listener, forRaft: make(chan net.Conn), complaints: map[string]*rate.Sometimes{}}
	for name := range peers.cluster.Peers {
		p.complaints[name] = &rate.Sometimes{Interval: time.Minute}
	}
	p.open, p.shut = context.WithCancel(context.Background())
	return p, nil
}

// serve accepts connections in the background until close.
func (p *port) serve(answer func(ctx context.Context, purpose string) any) {
	greetings := make(chan struct{}, maxGreetings)
	p.handlers.Go(func() {
		for {
			conn, err := p.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				_ = clock.Sleep(p.open, clock.System{}, silence/10) // the next Accept notices a close
				continue
			}
			greetings <- struct{}{}
			p.handlers.Go(func() {
				defer func() { <-greetings }()
				if err := p.handle(p.own(conn), answer); err != nil {
					p.logger.Debug("dropped a connection to the cluster's port", "from", conn.RemoteAddr().String(), "error", err)
				}
			})
		}
	})
}

func (p *port) handle(raw net.Conn, answer func(ctx context.Context, purpose string) any) error {
	ctx, cancel := context.WithTimeout(p.open, callTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { hangUp(raw) })
	conn, purpose, err := p.peers.admit(raw)
	if err != nil {
		return err
	}
	if purpose != purposeRaft {
		return send(conn, answer(ctx, purpose))
	}
	select {
	case p.forRaft <- conn:
		keep()
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (p *port) dial(node string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(p.open, callTimeout)
	defer cancel()
	conn, err := p.peers.dial(ctx, node, purposeRaft)
	if err == nil {
		return p.own(conn), nil
	}
	if complaints := p.complaints[node]; complaints != nil && p.open.Err() == nil {
		complaints.Do(func() {
			p.logger.Warn("cannot reach a node; trying on", "node", node, "address", p.peers.cluster.Peers[node], "error", err)
		})
	}
	return nil, err
}

// own makes a connection end with the port.
func (p *port) own(conn net.Conn) net.Conn {
	return ownedConn{conn, context.AfterFunc(p.open, func() { hangUp(conn) })}
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c ownedConn) Close() error {
	c.disown()
	hangUp(c.Conn)
	return nil
}

func (p *port) close() {
	p.shut()
	_ = p.listener.Close() // it holds no data
	p.handlers.Wait()
}
