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
	var script strings.Builder
	script.WriteString("CREATE DATABASE workload;\nDELIMITER //\n")
	for _, table := range sysbench.TableNames() {
		fmt.Fprintf(&script, `CREATE PROCEDURE workload.%[1]s(transactions INT) BEGIN
			DECLARE a, b, d INT;
			WHILE transactions > 0 DO
				SET a = %[2]s, b = %[2]s, d = %[2]s, transactions = transactions - 1;
				START TRANSACTION;
				UPDATE shop.%[1]s SET k = k + 1 WHERE id = a;
				UPDATE shop.%[1]s SET c = %[3]s WHERE id = b;
				DELETE FROM shop.%[1]s WHERE id = d;
				INSERT INTO shop.%[1]s VALUES (d, %[2]s, %[3]s, %[4]s);
				COMMIT;
			END WHILE;
		END//
		`, table, fmt.Sprintf("1 + FLOOR(RAND() * %d)", sysbench.RowsPerTable), randomDigits(10), randomDigits(5))
	}
	return sysbench.Server.RunScript(script.String())
}

// randomDigits is sysbench's filler: groups of eleven digits.
func randomDigits(groups int) string {
	return "CONCAT_WS('-'" + strings.Repeat(", LPAD(CAST(RAND() * 99999999999 AS UNSIGNED), 11, '0')", groups) + ")"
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
