package testbed

import (
	"fmt"
	"testing"
)

// A Flavor is a kind of database server. Its value names its recipe in scripts/recipes.
type Flavor string

// The servers that can be started.
const (
	MySQL   Flavor = "mysql"
	MariaDB Flavor = "mariadb"
)

// The account that a pipeline logs in with. It has only the grants that the manual asks for.
const (
	User     = "cdc"
	Password = "Sw0rdfish-of-the-testbed"
	Grants   = "SELECT, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT"
)

// EachFlavor runs test as a subtest for MySQL and for MariaDB.
func EachFlavor(t *testing.T, test func(t *testing.T, flavor Flavor)) {
	t.Helper()
	for _, flavor := range []Flavor{MySQL, MariaDB} {
		t.Run(string(flavor), func(t *testing.T) { test(t, flavor) })
	}
}

// flags give a row binlog with GTIDs, and trade durability across a power cut for speed.
// What a replica sees is otherwise left at the server's defaults.
func (f Flavor) flags() []string {
	common := []string{
		"--server-id=1", "--log-bin=binlog", "--character-set-server=utf8mb4", "--skip-name-resolve",
		"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0",
		"--innodb-buffer-pool-size=512M", "--innodb-use-native-aio=0", "--max-allowed-packet=64M",
	}
	if f == MariaDB {
		return append(common, "--binlog-format=ROW", "--innodb-log-file-size=128M")
	}
	return append(common, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--mysqlx=OFF",
		"--collation-server=utf8mb4_0900_ai_ci", "--innodb-redo-log-capacity=128M", "--innodb-log-writer-threads=OFF")
}

// accounts is the script that a server runs at its first start.
func accounts() string {
	return fmt.Sprintf(`SET SESSION sql_log_bin = 0;
CREATE USER IF NOT EXISTS root@'127.0.0.1';
GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;
CREATE USER IF NOT EXISTS %[1]s@'%%' IDENTIFIED BY '%[2]s';
GRANT %[3]s ON *.* TO %[1]s@'%%';
`, User, Password, Grants)
}
