package main

import (
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// changesPerTransaction are those of oltp_write_only: two updates, a delete and an insert.
const changesPerTransaction = 4

// defineWorkload stores oltp_write_only as one procedure per table. The server then runs it with
// no round trips, several times faster than sysbench can, and logs the same events.
func defineWorkload(sysbench testbed.Sysbench) error {
	flavor := sysbench.Server.Flavor
	script := testbed.Pick(flavor, "CREATE DATABASE workload;\nDELIMITER //\n", "CREATE SCHEMA workload;\n")
	key := fmt.Sprintf("1 + FLOOR(%s * %d)", testbed.Pick(flavor, "RAND()", "random()"), sysbench.RowsPerTable)
	for _, table := range sysbench.TableNames() {
		changes := fmt.Sprintf(`UPDATE %[1]s SET k = k + 1 WHERE id = a;
			UPDATE %[1]s SET c = %[3]s WHERE id = b;
			DELETE FROM %[1]s WHERE id = d;
			INSERT INTO %[1]s VALUES (d, %[2]s, %[3]s, %[4]s);`,
			flavor.Database()+"."+table, key, randomDigits(flavor, 10), randomDigits(flavor, 5))
		script += fmt.Sprintf(testbed.Pick(flavor, mysqlProcedure, postgresProcedure), table, key, changes)
	}
	return sysbench.Server.RunScript(script)
}

// The procedures take the table, a random key, and the changes at the keys a, b and d.
const (
	mysqlProcedure = `CREATE PROCEDURE workload.%[1]s(transactions INT) BEGIN
		DECLARE a, b, d INT;
		WHILE transactions > 0 DO
			SET a = %[2]s, b = %[2]s, d = %[2]s, transactions = transactions - 1;
			START TRANSACTION;
			%[3]s
			COMMIT;
		END WHILE;
	END//
	`
	postgresProcedure = `CREATE PROCEDURE workload.%[1]s(transactions int) LANGUAGE plpgsql AS $$
	DECLARE a int; b int; d int;
	BEGIN
		FOR n IN 1..transactions LOOP
			a = %[2]s; b = %[2]s; d = %[2]s;
			%[3]s
			COMMIT;
		END LOOP;
	END $$;
	`
)

// randomDigits is sysbench's filler: groups of eleven digits.
func randomDigits(flavor testbed.Flavor, groups int) string {
	number := testbed.Pick(flavor, "CAST(RAND() * 99999999999 AS UNSIGNED)", "(random() * 99999999999)::bigint::text")
	return "CONCAT_WS('-'" + strings.Repeat(", LPAD("+number+", 11, '0')", groups) + ")"
}

// writeBacklog makes about the given number of changes, and returns the exact number.
func writeBacklog(sysbench testbed.Sysbench, changes int) (int, error) {
	transactions := max(1, changes/changesPerTransaction/sysbench.Tables)
	var sessions errgroup.Group
	for _, table := range sysbench.TableNames() {
		sessions.Go(func() error {
			return sysbench.Server.RunScript(fmt.Sprintf("CALL workload.%s(%d)", table, transactions))
		})
	}
	return transactions * changesPerTransaction * sysbench.Tables, sessions.Wait()
}
