package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const superuser = "postgres"

// SIGTERM would wait for every session to end, and SIGKILL would leave shared memory behind.
var postgresEngine = engine{
	flags: postgresFlags, install: installPostgres, command: postgresCommand,
	ready: "is ready to accept", shutdown: syscall.SIGINT, abort: syscall.SIGQUIT,
}

// postgresFlags allow logical replication, and trade durability across a power cut for speed.
func postgresFlags(Flavor) []string {
	return []string{
		"--wal_level=logical", "--max_prepared_transactions=10", "--max_replication_slots=20", "--max_wal_senders=20",
		"--fsync=off", "--full_page_writes=off", "--shared_buffers=256MB", "--dynamic_shared_memory_type=mmap",
		"--jit=off", "--timezone=UTC", "--unix_socket_directories=",
	}
}

func installPostgres(s *Server) ([]string, error) {
	rules := fmt.Sprintf("host all %s samehost trust\nhost all all samehost scram-sha-256\n", superuser)
	if err := s.WriteFile("pg_hba.conf", []byte(rules)); err != nil {
		return nil, err
	}
	if err := os.Chmod(s.dataDir(), 0o700); err != nil {
		return nil, err
	}
	if err := s.handOver(s.dir); err != nil {
		return nil, err
	}
	cmd := s.unprivileged(exec.Command(s.program("server"), "--single", "-F", "-D", s.dataDir(), "--exit_on_error=on", "postgres"))
	cmd.Stdin = strings.NewReader(fmt.Sprintf(
		"CREATE ROLE %[1]s LOGIN REPLICATION PASSWORD '%[2]s'\nCREATE DATABASE shop OWNER %[1]s\n", User, Password))
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("create the accounts: %w\n%s", err, lastLines(string(out)))
	}
	return nil, nil
}

func postgresCommand(s *Server, flags []string) *exec.Cmd {
	return s.unprivileged(exec.Command(s.program("server"),
		append([]string{"-D", s.dataDir(), "-h", s.Host, "-p", strconv.Itoa(s.Port)}, flags...)...))
}

// handOver gives a file or a tree to the user that Postgres runs as, which under root is nobody.
func (s *Server) handOver(root string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	s.owner = &syscall.Credential{}
	if _, err := fmt.Sscan(nobody.Uid+" "+nobody.Gid, &s.owner.Uid, &s.owner.Gid); err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(s.owner.Uid), int(s.owner.Gid))
	})
}

func (s *Server) unprivileged(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

// WriteFile puts a file, such as pg_hba.conf or server.key, into Postgres's data folder.
func (s *Server) WriteFile(name string, content []byte) error {
	file := filepath.Join(s.dataDir(), name)
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return err
	}
	return s.handOver(file)
}
