package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// Sysbench is sysbench's oltp_write_only workload on the database shop.
type Sysbench struct {
	Server       *Server
	Tables       int
	RowsPerTable int
}

// TableNames lists the tables that Prepare makes.
func (b Sysbench) TableNames() []string {
	names := make([]string, b.Tables)
	for i := range names {
		names[i] = fmt.Sprint("sbtest", i+1)
	}
	return names
}

// Prepare creates the database and fills its tables.
func (b Sysbench) Prepare() error {
	if !b.Server.Flavor.IsPostgres() {
		if err := b.Server.RunScript("CREATE DATABASE shop"); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
	defer cancel()
	cmd, err := b.command(ctx, "--threads=2", "prepare")
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("sysbench prepare: %w\n%s", err, lastLines(string(out)))
	}
	return nil
}

// Start runs the workload until the process is killed, or for the time that a script may take.
func (b Sysbench) Start() (*Process, error) {
	cmd, err := b.command(context.Background(),
		"--threads=2", "--rand-type=uniform", fmt.Sprint("--time=", scriptTimeout.Seconds()), "run")
	if err != nil {
		return nil, err
	}
	return StartProcess(cmd)
}

func (b Sysbench) command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	programs, err := Fetch("sysbench")
	if err != nil {
		return nil, err
	}
	driver := Pick(b.Server.Flavor, "mysql", "pgsql")
	login := Pick(b.Server.Flavor, []string{"--mysql-user=root"}, []string{"--pgsql-user=" + User, "--pgsql-password=" + Password})
	return exec.CommandContext(ctx, filepath.Join(programs, "bin", "sysbench"), slices.Concat([]string{
		"oltp_write_only", "--db-driver=" + driver, "--" + driver + "-host=" + b.Server.Host, "--" + driver + "-port=" + strconv.Itoa(b.Server.Port),
		"--" + driver + "-db=shop", "--tables=" + strconv.Itoa(b.Tables), "--table-size=" + strconv.Itoa(b.RowsPerTable),
	}, login, args)...), nil
}
