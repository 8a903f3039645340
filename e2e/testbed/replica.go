package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Backup copies the data folder while the server is stopped for a moment, and returns the copy.
func (s *Server) Backup(t testing.TB) string {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	s.Stop(t)
	Must(t, os.CopyFS(backup, os.DirFS(s.dataDir())))
	Must(t, s.boot())
	return backup
}

// Restore replaces the server's data by a backup. On Postgres, a primary makes it that one's standby.
func (s *Server) Restore(t testing.TB, backup string, primary *Server) {
	t.Helper()
	s.Stop(t)
	Must(t, os.RemoveAll(s.dataDir()))
	Must(t, os.CopyFS(s.dataDir(), os.DirFS(backup)))
	if s.Flavor.IsPostgres() {
		Must(t, os.Chmod(s.dataDir(), 0o700))
		Must(t, s.handOver(s.dir))
	}
	if primary != nil {
		Must(t, s.WriteFile("standby.signal", nil))
		s.flags = append(s.flags, fmt.Sprintf("--primary_conninfo=host=%s port=%d user=%s password=%s dbname=shop", primary.Host, primary.Port, User, Password))
	}
	Must(t, s.boot())
}

// AllowStandbys lets User replicate a Postgres server physically, from its next start.
func (s *Server) AllowStandbys(t testing.TB) {
	t.Helper()
	rules, err := os.ReadFile(filepath.Join(s.dataDir(), "pg_hba.conf"))
	Must(t, err)
	Must(t, s.WriteFile("pg_hba.conf", append(rules, "host replication all samehost scram-sha-256\n"...)))
}

// Replicate makes a MySQL or MariaDB server follow another by GTID, from what it has.
func (s *Server) Replicate(t testing.TB, primary *Server) {
	t.Helper()
	script := `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1; START REPLICA`
	if s.Flavor == MariaDB {
		script = `SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos;
			CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %d, MASTER_USER = 'root', MASTER_USE_GTID = slave_pos; START SLAVE`
	}
	s.Exec(t, fmt.Sprintf(script, primary.Host, primary.Port))
}

// AwaitReplayed returns once a replica has applied all that its primary has now.
func (s *Server) AwaitReplayed(t testing.TB, primary *Server) {
	t.Helper()
	head, reached := "SELECT @@gtid_executed", "SELECT GTID_SUBSET('%s', @@gtid_executed)"
	if s.Flavor == MariaDB {
		head, reached = "SELECT @@gtid_binlog_pos", "SELECT MASTER_GTID_WAIT('%s', 0) + 1"
	} else if s.Flavor.IsPostgres() {
		head, reached = "SELECT pg_current_wal_flush_lsn()", "SELECT (pg_last_wal_replay_lsn() >= '%s')::int"
	}
	position, err := primary.Query(head)
	Must(t, err)
	for deadline := time.Now().Add(serverTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		rows, err := s.Query(fmt.Sprintf(reached, position[0][0]))
		if Must(t, err); rows[0][0] == "1" {
			return
		}
	}
	t.Fatalf("the replica did not reach %s", position[0][0])
}

// Promote ends a server's replication, wherever that has got to.
func (s *Server) Promote(t testing.TB) {
	t.Helper()
	s.Exec(t, Pick(s.Flavor, "STOP REPLICA; RESET REPLICA ALL", "RESET ROLE; SELECT pg_promote()"))
}
