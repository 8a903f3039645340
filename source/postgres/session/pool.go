// Package session logs in to a Postgres database and pools the connections.
//
// Invariants:
//   - Every connection has the same settings from its start, whatever the environment and the
//     defaults of the server, the database and the role are.
//   - A connection is lent outside any transaction.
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

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	defaultConnectTimeout = 30 * time.Second
	defaultMaxConnections = 8
	briefConnections      = 2
	// closeTimeout bounds the wait for a server to take our goodbye.
	closeTimeout = time.Second
)

var errClosed = errors.New("the source's connections are closed")

// Options say how to reach a database.
type Options struct {
	Host                     string
	Port                     int
	User, Password, Database string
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

// Server is what a pool is connected to.
type Server struct {
	// Version is server_version_num, such as 170004.
	Version                 int
	Address, Database, User string
}

// Pool lends connections to one database.
type Pool struct {
	login             *login
	server            Server
	slots, briefSlots chan struct{}

	mutex  sync.Mutex
	idle   []*pgx.Conn
	closed bool
}

// Open logs in, so that a wrong address or password is reported at once.
func Open(ctx context.Context, options Options) (*Pool, error) {
	if options.ConnectTimeout <= 0 {
		options.ConnectTimeout = defaultConnectTimeout
	}
	if options.MaxConnections <= 0 {
		options.MaxConnections = defaultMaxConnections
	}
	login, err := newLogin(options)
	if err != nil {
		return nil, err
	}
	p := &Pool{
		login:      login,
		server:     Server{Address: options.address()},
		slots:      make(chan struct{}, options.MaxConnections),
		briefSlots: make(chan struct{}, briefConnections),
	}
	err = p.Do(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int, current_database(), current_user").
			Scan(&p.server.Version, &p.server.Database, &p.server.User)
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Server describes the server as Open found it.
func (p *Pool) Server() Server { return p.server }

// Do runs use on a pooled connection, which is closed if use fails or leaves a transaction open.
func (p *Pool) Do(ctx context.Context, use func(*pgx.Conn) error) error {
	return p.lend(ctx, p.slots, use)
}

// DoBriefly is Do for short queries. It has connections beyond MaxConnections, so it never
// waits behind long reads, which may themselves be waiting for its caller.
func (p *Pool) DoBriefly(ctx context.Context, use func(*pgx.Conn) error) error {
	return p.lend(ctx, p.briefSlots, use)
}

// ConnectReplication returns a logical replication connection, which the caller closes.
func (p *Pool) ConnectReplication(ctx context.Context) (*pgconn.PgConn, error) {
	conn, err := p.login.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	return conn.PgConn(), nil
}

// Close closes idle connections now, and lent ones when they return.
func (p *Pool) Close() error {
	p.mutex.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mutex.Unlock()
	for _, conn := range idle {
		discard(conn)
	}
	return nil
}

func (p *Pool) lend(ctx context.Context, slots chan struct{}, use func(*pgx.Conn) error) error {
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
	if err := use(conn); err != nil {
		discard(conn)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return Classify(err)
	}
	p.giveBack(conn)
	return nil
}

// take returns an idle connection that still answers, or else a new one.
func (p *Pool) take(ctx context.Context) (*pgx.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := p.popIdle()
	if err != nil {
		return nil, err
	}
	if conn != nil {
		pingCtx, cancel := context.WithTimeout(ctx, p.login.options.ConnectTimeout)
		defer cancel()
		if conn.Ping(pingCtx) == nil {
			return conn, nil
		}
		discard(conn)
	}
	return p.login.connect(ctx, false)
}

func (p *Pool) popIdle() (*pgx.Conn, error) {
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

func (p *Pool) giveBack(conn *pgx.Conn) {
	const outsideTransaction = 'I'
	keep := !conn.IsClosed() && !conn.PgConn().IsBusy() && conn.PgConn().TxStatus() == outsideTransaction
	p.mutex.Lock()
	if keep = keep && !p.closed; keep {
		p.idle = append(p.idle, conn)
	}
	p.mutex.Unlock()
	if !keep {
		discard(conn)
	}
}

// discard waits for the driver to cancel an interrupted statement, which might otherwise
// stay in a lock's queue after the daemon has gone.
func discard(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	conn.Close(ctx)
	select {
	case <-conn.PgConn().CleanupDone():
	case <-ctx.Done():
		conn.PgConn().Conn().Close()
	}
}
