// Package session logs in to a MySQL or MariaDB server and pools the connections.
//
// Invariants:
//   - Every connection is to the server that Open met, and has the same settings whatever
//     the server's defaults are: utf8mb4, UTC, no sql_mode, autocommit, committed reads.
//   - A failure that may pass wraps source.ErrUnavailable.
//   - No error holds the password.
//
// A Pool is safe for concurrent use.
package session

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

const (
	defaultConnectTimeout = 30 * time.Second
	defaultMaxConnections = 8
)

var errClosed = errors.New("the source's connections are closed")

// Options say how to reach a server.
type Options struct {
	Host           string
	Port           int
	User, Password string
	// TLS is nil for plain connections.
	TLS *tls.Config
	// TLSOptional allows plain connections to a server that offers no TLS.
	TLSOptional bool
	// ConnectTimeout bounds a login.
	ConnectTimeout time.Duration
	// MaxConnections bounds concurrent calls of Do.
	MaxConnections int
}

func (o Options) address() string { return net.JoinHostPort(o.Host, strconv.Itoa(o.Port)) }

// Pool lends connections to one server.
type Pool struct {
	options    Options
	server     Server
	slots      chan struct{}
	statusSlot chan struct{}

	mutex  sync.Mutex
	idle   []*Conn
	closed bool
}

// Open logs in once, so that a wrong address or password is reported at once.
func Open(ctx context.Context, options Options) (*Pool, error) {
	if options.ConnectTimeout <= 0 {
		options.ConnectTimeout = defaultConnectTimeout
	}
	if options.MaxConnections <= 0 {
		options.MaxConnections = defaultMaxConnections
	}
	conn, err := logIn(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Pool{
		options:    options,
		server:     conn.server,
		slots:      make(chan struct{}, options.MaxConnections),
		statusSlot: make(chan struct{}, 1),
		idle:       []*Conn{conn},
	}, nil
}

// Server describes the server as Open found it.
func (p *Pool) Server() Server { return p.server }

// User is the name of the account.
func (p *Pool) User() string { return p.options.User }

// Do runs use on a pooled connection, which is closed if ctx ends or use fails.
func (p *Pool) Do(ctx context.Context, use func(*client.Conn) error) error {
	return p.lend(ctx, p.slots, use)
}

// DoBriefly is Do for status queries. It has a connection beyond MaxConnections, so it
// never waits behind long reads, which may themselves be waiting for its caller.
func (p *Pool) DoBriefly(ctx context.Context, use func(*client.Conn) error) error {
	return p.lend(ctx, p.statusSlot, use)
}

// Connect returns a connection outside the pool, which the caller closes.
func (p *Pool) Connect(ctx context.Context) (*Conn, error) {
	conn, err := logIn(ctx, p.options)
	if err != nil {
		return nil, err
	}
	if conn.server.ID != p.server.ID {
		conn.quit()
		return nil, otherServerError(p.server, conn.server)
	}
	return conn, nil
}

// Close closes idle connections now, and lent ones when they return.
func (p *Pool) Close() error {
	p.mutex.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mutex.Unlock()
	for _, conn := range idle {
		conn.quit()
	}
	return nil
}

func (p *Pool) lend(ctx context.Context, slots chan struct{}, use func(*client.Conn) error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	conn, err := p.take(ctx)
	if err != nil {
		return err
	}
	if err := conn.Do(ctx, use); err != nil {
		conn.Abort()
		return err
	}
	p.giveBack(conn)
	return nil
}

// take returns an idle connection that still answers, or else a new one.
func (p *Pool) take(ctx context.Context) (*Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := p.popIdle()
	if err != nil {
		return nil, err
	}
	if conn != nil {
		pingCtx, cancel := context.WithTimeout(ctx, p.options.ConnectTimeout)
		defer cancel()
		if conn.Do(pingCtx, (*client.Conn).Ping) == nil {
			return conn, nil
		}
		conn.Abort()
	}
	return p.Connect(ctx)
}

func (p *Pool) popIdle() (*Conn, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if len(p.idle) == 0 {
		return nil, nil
	}
	conn := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return conn, nil
}

func (p *Pool) giveBack(conn *Conn) {
	p.mutex.Lock()
	keep := !p.closed && len(p.idle) <= p.options.MaxConnections
	if keep {
		p.idle = append(p.idle, conn)
	}
	p.mutex.Unlock()
	if !keep {
		conn.quit()
	}
}
