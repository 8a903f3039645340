package testbed

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// textForms are the settings under which the manual defines a value's text.
const textForms = "client_encoding=UTF8 DateStyle=ISO IntervalStyle=postgres TimeZone=UTC extra_float_digits=1 bytea_output=hex"

// A PostgresSession is a superuser's session in the database shop.
type PostgresSession struct{ Conn *pgconn.PgConn }

// DialPostgres opens a session, with further parameters such as "replication=database". The caller closes it.
func (s *Server) DialPostgres(parameters string) (PostgresSession, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, fmt.Sprintf("host=%s port=%d user=%s dbname=shop sslmode=disable statement_timeout=0 %s %s",
		s.Host, s.Port, superuser, textForms, parameters))
	return PostgresSession{conn}, err
}

// Close ends the session, and with it any open transaction.
func (p PostgresSession) Close() {
	_ = p.Conn.Close(context.Background()) // fails only if the server is gone
}

// Query runs statements and returns the last one's rows as text, NULL being "".
func (p PostgresSession) Query(sql string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
	defer cancel()
	results, err := p.Conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sql, err)
	}
	var rows [][]string
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Server) queryPostgres(sql string) ([][]string, error) {
	session, err := s.DialPostgres("")
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Query(sql)
}
