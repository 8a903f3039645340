package mysql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// wantFaults takes a part of each fault's text.
func (f *fixture) wantFaults(s *Source, parts ...string) {
	f.Helper()
	faults, err := s.Check(f.Context())
	f.must(err)
	if len(faults) != len(parts) {
		f.Errorf("faults = %v, want %q", faults, parts)
		return
	}
	for i, fault := range faults {
		f.wantError(fault, f.bed.Addr(), parts[i])
	}
}

func TestCheckOfSettings(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE TABLE t (id INT PRIMARY KEY)")
		f.wantFaults(f.Source)
		f.wantFaults(f.open(func(o *Options) { o.ServerID = 1 }), "server_id is 1")

		f.exec("SET GLOBAL binlog_format = STATEMENT, GLOBAL binlog_row_image = MINIMAL")
		defer f.exec("SET GLOBAL binlog_format = ROW, GLOBAL binlog_row_image = FULL")
		f.wantFaults(f.Source, "SET GLOBAL binlog_format = 'ROW'")
	})
}

func TestCheckOfGrants(t *testing.T) {
	const replication = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"
	onBothServers(t, func(f *fixture) {
		narrow := f.openWith(replication, "SELECT ON "+f.database+".*")
		f.wantFaults(narrow) // that nothing matches is not for the source to judge
		f.exec("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u (id INT PRIMARY KEY)")
		f.wantFaults(narrow)
		f.wantFaults(f.openWith(replication, "INSERT ON t", "SELECT ON u"))
		f.wantFaults(f.openWith(replication), "GRANT SELECT ON *.*")
		f.wantFaults(f.openWith(replication, "SHOW DATABASES ON *.*", "SELECT ON mysql.db"), "GRANT SELECT ON `"+f.database+"`.*")
		f.wantFaults(f.openWith("SELECT ON t"), "GRANT REPLICATION CLIENT", "GRANT REPLICATION SLAVE")
	})
}

func TestCheckOfStartOptions(t *testing.T) {
	testbed.EachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		bed := testbed.Start(t, flavor, "--binlog-do-db=logged", "--log-slave-updates=OFF")
		f := &fixture{T: t, bed: bed, database: "logged"}
		bed.Exec(t, "CREATE DATABASE logged; CREATE DATABASE hidden")
		f.Source = f.open(func(*Options) {})
		f.wantFaults(f.Source)
		f.wantFaults(f.open(func(o *Options) { o.Matches = func(source.TableID) bool { return true } }), "leaves out hidden;")

		replicate := fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d", bed.Host, bed.Port)
		if flavor == testbed.MariaDB {
			replicate = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE", "MASTER").Replace(replicate) + "; START SLAVE SQL_THREAD"
		}
		f.exec(replicate)
		f.wantFaults(f.Source, "is a replica")

		identity := f.Identity()
		bed.Restart(t, "--skip-log-bin", "--binlog-format=MIXED")
		restarted := f.open(func(*Options) {})
		f.wantFaults(restarted, "log_bin is OFF")
		if restarted.Identity() != identity {
			t.Errorf("a restart changed the identity from %s to %s", identity, restarted.Identity())
		}
	})
}
