package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

const scriptTimeout = 10 * time.Minute

// Exec runs a script as root in a new session of the server's own client, with no default database.
func (s *Server) Exec(t testing.TB, sql string) {
	t.Helper()
	Must(t, s.RunScript(sql))
}

// RunScript is Exec for programs.
func (s *Server) RunScript(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(s.programs, "bin", "client"), "--protocol=tcp",
		"--host="+s.Host, "--port="+strconv.Itoa(s.Port), "--user=root", "--comments",
		"--default-character-set=utf8mb4", "--max-allowed-packet=64M")
	cmd.Stdin = strings.NewReader(sql)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run a script on %s: %w\n%s", s.Flavor, err, lastLines(string(out)))
	}
	return nil
}

// Connect returns a root session in utf8mb4 that is closed when the test ends.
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

// Query returns a small result as text, NULL being "". It runs as root in a new session.
func (s *Server) Query(sql string) ([][]string, error) {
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
