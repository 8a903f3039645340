package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// Pgbench is pgbench's default workload on the database shop.
type Pgbench struct {
	Server *Server
	Scale  int
}

// Prepare creates and fills the tables.
func (b Pgbench) Prepare() error {
	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
	defer cancel()
	if out, err := b.command(ctx, "--initialize", "--quiet", fmt.Sprint("--scale=", b.Scale)).CombinedOutput(); err != nil {
		return fmt.Errorf("pgbench --initialize: %w\n%s", err, lastLines(string(out)))
	}
	return nil
}

// Start runs the workload until the process is killed, or for the time that a script may take.
func (b Pgbench) Start(transactionsPerSecond int) (*Process, error) {
	return StartProcess(b.command(context.Background(),
		"--no-vacuum", "--client=2", fmt.Sprint("--rate=", transactionsPerSecond), fmt.Sprint("--time=", scriptTimeout.Seconds())))
}

func (b Pgbench) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.Server.program("pgbench"),
		append(args, "--host="+b.Server.Host, "--port="+strconv.Itoa(b.Server.Port), "--username="+User, "shop")...)
	cmd.Env = append(os.Environ(), "PGPASSWORD="+Password)
	return cmd
}
