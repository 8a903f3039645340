package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const drainTimeout = 10 * time.Minute

// A logDrain reads and discards a number of changes, from where the log ended when it was made.
// The returned function hangs up, which can be slow and is no part of the reading.
type logDrain func(ctx context.Context, changes int) (hangUp func(), err error)

// drainTables reads every row, one connection per table, and discards it.
func drainTables(sysbench testbed.Sysbench) error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	drainTable := testbed.Pick(sysbench.Server.Flavor, drainMySQLTable, drainPostgresTable)
	var connections errgroup.Group
	for _, table := range sysbench.TableNames() {
		connections.Go(func() error {
			rows, err := drainTable(ctx, sysbench.Server, table)
			if err == nil && rows != sysbench.RowsPerTable {
				err = fmt.Errorf("the drain read %d rows of %s, want %d", rows, table, sysbench.RowsPerTable)
			}
			return err
		})
	}
	return connections.Wait()
}
