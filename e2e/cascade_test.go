package e2e_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// Odd seeds leave values out of the log, and every third leaves a table out of the mirror.
func TestWhatTheBinlogHidesNeedsNoCopySoak(t *testing.T) {
	onEach(t, narrowed(mysqls, testbed.MariaDB), func(t *testing.T, flavor testbed.Flavor) {
		source := testbed.Start(t, flavor, "--innodb-flush-log-at-trx-commit=0", "--sync-binlog=0")
		for n := range uint64(testbed.Scale(1, 60)) {
			seed := n + 1
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { mirrorFamily(t, source, seed) })
		}
	})
}

func mirrorFamily(t *testing.T, source *testbed.Server, seed uint64) {
	const size, rounds, transactions = 5, 3, 150
	r := rand.New(rand.NewPCG(seed, 5))
	f := newFamily(r, source.Flavor, size)
	defer func() {
		if t.Failed() {
			t.Log(f.schema())
		}
	}()
	source.Exec(t, "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; USE shop;\n"+f.schema())
	settings, mirrored := testbed.Settings{
		"sink/table.properties.bucket": fmt.Sprint(1 + seed%2), "daemon/checkpoint.interval": "100ms", "daemon/copy.max-rows-per-second": "100",
	}, f.tables
	if seed%3 == 0 {
		settings["source/tables.exclude"], mirrored = "shop.t1", slices.Delete(slices.Clone(mirrored), 1, 2)
	}
	m, conn := newMirror(t, source, settings), source.Connect(t)
	m.must(conn.UseDB("shop"))
	write := func(count int, pause time.Duration) {
		for range count {
			m.must(runDespiteConstraints(conn, f.transaction(r, seed%2 == 1)))
			time.Sleep(pause)
		}
	}
	write(2*transactions, 0)

	daemon := m.startDaemon()
	for round := range rounds {
		// Later changes would hide a wrong row, so every round ends in a comparison.
		write(transactions, 5*time.Millisecond)
		switch round % 3 {
		case 1:
			m.crash(daemon)
			write(transactions/4, 0)
			daemon = m.startDaemon()
			write(transactions/2, 5*time.Millisecond)
		case 2:
			m.crash(daemon)
			write(transactions/2, 0)
			m.catchUp()
			for _, table := range mirrored {
				_, err := m.Verify(source, m.database, table.name)
				m.must(err)
			}
			daemon = m.startDaemon()
			continue
		}
		for _, table := range mirrored {
			m.awaitEqual(daemon, table.name)
		}
	}
	m.awaitStreaming(daemon)
	m.crash(daemon)
	for _, table := range mirrored {
		want := source.Expected(t, m.database, table.name)
		t.Logf("%s has %d rows", table.name, len(want.Rows))
		m.assertRows("Java", table.name, testbed.Java(t).Read(t, m.Warehouse, m.database, table.name), want)
	}
	m.assertCopiedOnce()
}

// runDespiteConstraints goes on past the statements that a key refuses.
func runDespiteConstraints(conn *client.Conn, statements []string) error {
	const mySQLDuplicateInChild, mySQLCascadeTooDeep, mariaDBEngineError = 1761, 3008, 1296
	refusals := []uint16{
		mysql.ER_DUP_ENTRY, mysql.ER_NO_REFERENCED_ROW_2, mysql.ER_ROW_IS_REFERENCED_2, mysql.ER_GET_ERRNO,
		mySQLDuplicateInChild, mySQLCascadeTooDeep, mariaDBEngineError,
	}
	for _, statement := range statements {
		_, err := conn.Execute(statement)
		if refusal, ok := errors.AsType[*mysql.MyError](err); err != nil && (!ok || !slices.Contains(refusals, refusal.Code)) {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func TestCascadesReadOnlyTheRowsThatTheyChange(t *testing.T) {
	t.Parallel()
	const items, buyers = 60_000, 600
	m := newMirror(t, startShop(t, testbed.MariaDB, fmt.Sprintf(`CREATE TABLE buyers (id INT PRIMARY KEY);
		CREATE TABLE orders (id INT PRIMARY KEY, buyer INT, FOREIGN KEY (buyer) REFERENCES buyers (id) ON DELETE CASCADE);
		CREATE TABLE items (id INT PRIMARY KEY, order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
		INSERT INTO buyers SELECT i FROM %s;
		INSERT INTO orders SELECT i, CEIL(i / 10) FROM %s;
		INSERT INTO items SELECT i, CEIL(i / 10) FROM %s`, testbed.Series(buyers), testbed.Series(items/10), testbed.Series(items))), nil)
	m.catchUp()

	m.exec("DELETE FROM buyers WHERE id IN (7, 300); INSERT INTO orders VALUES (65, 1)")
	const rowsSent = "SHOW GLOBAL STATUS LIKE 'Rows_sent'"
	before := m.queryInt(rowsSent)
	m.catchUp()
	if sent := m.queryInt(rowsSent) - before; sent > items/20 {
		t.Errorf("the source sent %d rows for a cascade into 220", sent)
	}
	_, err := m.Verify(m.source, m.database, "items")
	m.must(err)

	m.exec("DELETE FROM buyers WHERE id > 10")
	m.catchUp()
	m.assertEqual("items")
	m.assertCopiedOnce()
}
