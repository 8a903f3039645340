package e2e_test

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// Each script is a run's worth of changes, and meets a behavior that keeps columns or rows.
func TestWhatTheLogOmitsIsHealedUnderEveryBehavior(t *testing.T) {
	t.Parallel()
	const cascading = " FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE"
	source := startShop(t, testbed.MariaDB, tablesAtFirst("minimal", "child", "adopted")+
		"CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (10), (20), (30), (40); ALTER TABLE child ADD"+cascading)
	lenient, ignoring := policy{behavior: "lenient"}.start(t, source), policy{behavior: "ignore"}.start(t, source)
	for _, script := range []string{
		"ALTER TABLE minimal RENAME COLUMN a TO z; ALTER TABLE child RENAME COLUMN a TO z;" +
			"ALTER TABLE adopted ADD c INT, ADD FOREIGN KEY (c) REFERENCES parent (id) ON DELETE CASCADE; UPDATE adopted SET c = 20 + 10 * id",
		"SET SESSION binlog_row_image = MINIMAL; UPDATE minimal SET b = 9 WHERE id = 1",
		"DELETE FROM parent WHERE id IN (10, 30)",
		"DELETE FROM parent WHERE id = 40",
	} {
		lenient.exec(script)
		lenient.catchUp()
		ignoring.catchUp()
	}
	lenient.assertReadAs("minimal", outcome{columns: columnsAtFirst + "; z INT", rows: "1 - 9.00 10, 2 20 2.25 -"}.table())
	lenient.assertEqual("child", "adopted")
	ignoring.assertReadAs("child", outcome{columns: "z INT; " + columnsAtFirst, rows: "2 20 - 2.25"}.table())
	ignoring.assertEqual("adopted")
	for _, table := range []string{"child", "adopted"} {
		ignoring.assertCopies(table, 2)
	}
}

func TestADroppedTableKeepsItsLastRows(t *testing.T) {
	t.Parallel()
	m := policy{behavior: "evolve"}.start(t, startShop(t, testbed.MariaDB, tablesAtFirst("emptied", "held", "other")))
	m.expectExit(testbed.ExitDone, "pause", m.File, "shop.held")
	m.exec("DELETE FROM held WHERE id = 1; ALTER TABLE held ADD c INT; INSERT INTO held VALUES (3, 30, 3.25, 7)")
	m.catchUp()
	m.assertReadAs("held", untouched.table())

	m.exec("TRUNCATE emptied; INSERT INTO emptied VALUES (3, 30, 3.25); DROP TABLE emptied, held")
	m.catchUp()
	m.assertReadAs("emptied", outcome{columns: columnsAtFirst, rows: "3 30 3.25"}.table())
	m.assertReadAs("held", outcome{columns: columnsAtFirst + "; c INT", rows: "2 20 2.25 -, 3 30 3.25 7"}.table())
}
