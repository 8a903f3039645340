package testbed

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// A Transaction makes up the statements of one transaction, without BEGIN and COMMIT.
type Transaction func(random *rand.Rand) []string

// A Load is an application that keeps writing to a server, through restarts too.
type Load struct {
	committed atomic.Int64
	cancel    context.CancelFunc
	sessions  errgroup.Group
}

// StartLoad runs transactions in several sessions, each pausing between two, until Stop.
func (s *Server) StartLoad(sessions int, pause time.Duration, next Transaction) *Load {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Load{cancel: cancel}
	for session := range sessions {
		random := rand.New(rand.NewPCG(rand.Uint64(), uint64(session)))
		l.sessions.Go(func() error {
			for ctx.Err() == nil {
				if err := l.runSession(ctx, s, pause, func() []string { return next(random) }); !isTransient(err) {
					return err
				}
				time.Sleep(50 * time.Millisecond)
			}
			return nil
		})
	}
	return l
}

// Committed counts the transactions so far.
func (l *Load) Committed() int64 { return l.committed.Load() }

// Stop waits for the sessions to end. It may be called again.
func (l *Load) Stop() error {
	l.cancel()
	if err := l.sessions.Wait(); err != nil {
		return err
	}
	if l.Committed() == 0 {
		return errors.New("the load never committed")
	}
	return nil
}

func (l *Load) runSession(ctx context.Context, s *Server, pause time.Duration, next func() []string) error {
	execute, hangUp, err := s.OpenSession()
	if err != nil {
		return err
	}
	defer hangUp()
	for ctx.Err() == nil {
		for _, statement := range slices.Concat([]string{"BEGIN"}, next(), []string{"COMMIT"}) {
			if err := execute(statement); err != nil {
				return err
			}
		}
		l.committed.Add(1)
		time.Sleep(pause)
	}
	return nil
}

// isTransient is true of a deadlock and of a server that is going or gone.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const deadlock, shutdown, notReady = "40P01", "57P01", "57P03"
		return slices.Contains([]string{deadlock, shutdown, notReady}, refusal.Code)
	}
	refusal, ok := errors.AsType[*mysql.MyError](err)
	if !ok {
		return err != nil
	}
	const mariaDBConnectionKilled = 1927
	switch refusal.Code {
	case mysql.ER_LOCK_DEADLOCK, mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED, mariaDBConnectionKilled:
		return true
	}
	return false
}
