package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

const scriptTimeout = 10 * time.Minute

// Exec runs a script in a new session of the server's own client. On MySQL it runs as root, with no
// default database. On Postgres it runs in shop as User, who so owns what it creates, until a
// RESET ROLE makes it the superuser.
func (s *Server) Exec(t testing.TB, sql string) {
	t.Helper()
	Must(t, s.RunScript(sql))
}

// RunScript is Exec for programs.
func (s *Server) RunScript(sql string) error {
	if s.Flavor.IsPostgres() {
		return s.runClient("SET ROLE "+User+"; "+sql, psqlFlags("shop")...)
	}
	return s.runClient(sql, mysqlClientFlags...)
}

// ExecIn runs a script in a database, as the superuser.
func (s *Server) ExecIn(t testing.TB, database, sql string) {
	t.Helper()
	if s.Flavor.IsPostgres() {
		Must(t, s.runClient(sql, psqlFlags(database)...))
		return
	}
	s.Exec(t, "USE "+quote(database)+"; "+sql)
}

var mysqlClientFlags = []string{
	"--protocol=tcp", "--user=root", "--comments", "--default-character-set=utf8mb4", "--max-allowed-packet=64M",
}

func psqlFlags(database string) []string {
	return []string{"--username=" + superuser, "--dbname=" + database, "--quiet", "--set=ON_ERROR_STOP=1"}
}

func (s *Server) runClient(sql string, flags ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.program("client"), append([]string{"--host=" + s.Host, "--port=" + strconv.Itoa(s.Port)}, flags...)...)
	cmd.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8")
	cmd.Stdin = strings.NewReader(sql)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run a script on %s: %w\n%s", s.Flavor, err, lastLines(string(out)))
	}
	return nil
}

// Connect returns a root session of MySQL in utf8mb4 that is closed when the test ends.
func (s *Server) Connect(t testing.TB) *client.Conn {
	t.Helper()
	conn, err := s.Dial()
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // the test may have closed it
	return conn
}

// Dial is Connect for programs. The caller closes the session.
func (s *Server) Dial() (*client.Conn, error) {
	conn, err := client.ConnectWithTimeout(s.Addr(), "root", "", "", 30*time.Second)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", s.Flavor, err)
	}
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("connect to %s: %w", s.Flavor, err)
	}
	return conn, nil
}

// OpenSession opens a superuser's session on any kind of server. The caller hangs up.
func (s *Server) OpenSession() (execute func(sql string) error, hangUp func(), err error) {
	if s.Flavor.IsPostgres() {
		session, err := s.DialPostgres("")
		return func(sql string) error { _, err := session.Query(sql); return err }, session.Close, err
	}
	conn, err := s.Dial()
	return func(sql string) error {
		if _, err := conn.Execute(sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		return nil
	}, func() { _ = conn.Close() }, err
}

// Query returns a small result as text, NULL being "". It runs as the superuser in a new session,
// on Postgres in shop.
func (s *Server) Query(sql string) ([][]string, error) {
	if s.Flavor.IsPostgres() {
		return s.queryPostgres(sql)
	}
	conn, err := s.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return queryText(conn, sql)
}

func queryText(conn *client.Conn, sql string) ([][]string, error) {
	result, err := conn.Execute(sql)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sql, err)
	}
	defer result.Close()
	rows := make([][]string, result.RowNumber())
	for i := range rows {
		for j := range result.ColumnNumber() {
			cell, err := result.GetString(i, j)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", sql, err)
			}
			rows[i] = append(rows[i], strings.Clone(cell)) // the result's buffer is pooled
		}
	}
	return rows, nil
}
