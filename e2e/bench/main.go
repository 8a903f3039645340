// Command bench times a first copy and a catch-up on sysbench's tables, beside the drain:
// a client that reads the same rows and the same binlog and throws them away.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// tables is also the number of connections that the drain and the daemon copy with.
const tables = 4

type options struct {
	binary, flavor        string
	rowsPerTable, changes int
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "bin/cdc-sinkd", "the cdc-sinkd to measure")
	flag.StringVar(&o.flavor, "flavor", string(testbed.MySQL), "the server: mysql or mariadb")
	flag.IntVar(&o.rowsPerTable, "rows", 500_000, "rows in each of the four tables")
	flag.IntVar(&o.changes, "changes", 1_000_000, "row changes in the backlog")
	flag.Parse()
	log.SetFlags(log.Ltime)
	testbed.Main("bench", o.run)
}

func (o options) run(scratch string) error {
	log.Printf("starting %s and loading %d tables of %d rows", o.flavor, tables, o.rowsPerTable)
	source, err := testbed.Launch(testbed.Flavor(o.flavor), "--innodb-buffer-pool-size=2G")
	if err != nil {
		return err
	}
	sysbench := testbed.Sysbench{Server: source, Tables: tables, RowsPerTable: o.rowsPerTable}
	if err := sysbench.Prepare(); err != nil {
		return err
	}
	if err := defineWorkload(sysbench); err != nil {
		return err
	}
	// On a larger machine the daemon would open more connections than the drain. Two of the pool do not copy.
	pipeline, err := testbed.NewPipeline(o.binary, scratch, source, testbed.Settings{"source/connection.pool.size": fmt.Sprint(tables + 2)})
	if err != nil {
		return err
	}

	copying, err := measureCopy(sysbench, pipeline)
	if err != nil {
		return err
	}
	catchingUp, err := measureCatchUp(sysbench, pipeline, o.changes)
	if err != nil {
		return err
	}
	if err := verify(sysbench, pipeline); err != nil {
		return err
	}
	fmt.Printf("\n%s on %d shared cores: %d rows, then %d changes. The mirror equals the source.\n\n",
		o.flavor, runtime.NumCPU(), copying.count, catchingUp.count)
	return report(os.Stdout, copying, catchingUp)
}

func measureCopy(sysbench testbed.Sysbench, pipeline *testbed.Pipeline) (p phase, err error) {
	log.Print("copying")
	p = phase{name: "copy", unit: "rows", count: sysbench.Tables * sysbench.RowsPerTable}
	if err := drainTables(sysbench); err != nil { // so that neither reader pays for a cold cache
		return p, err
	}
	if p.drain, err = measureInProcess(func() error { return drainTables(sysbench) }); err != nil {
		return p, err
	}
	p.daemon, err = measureDaemon(pipeline)
	return p, err
}

func measureCatchUp(sysbench testbed.Sysbench, pipeline *testbed.Pipeline, changes int) (p phase, err error) {
	log.Printf("writing a backlog of %d changes", changes)
	p = phase{name: "catch-up", unit: "changes"}
	from, err := binlogEnd(sysbench.Server)
	if err != nil {
		return p, err
	}
	if p.count, err = writeBacklog(sysbench, changes); err != nil {
		return p, err
	}

	log.Print("catching up")
	var hangUp func()
	p.drain, err = measureInProcess(func() (err error) {
		hangUp, err = drainBinlog(sysbench.Server, from, p.count)
		return err
	})
	hangUp()
	if err != nil {
		return p, err
	}
	p.daemon, err = measureDaemon(pipeline)
	return p, err
}

func verify(sysbench testbed.Sysbench, pipeline *testbed.Pipeline) error {
	log.Print("comparing the mirror with the source")
	status, err := pipeline.Status()
	if err != nil {
		return err
	}
	for _, table := range sysbench.TableNames() {
		if copies := status.Table("shop." + table).Copies; copies != 1 {
			return fmt.Errorf("%s was copied %d times, so the catch-up was not one", table, copies)
		}
		if _, err := pipeline.Verify(sysbench.Server, "shop", table); err != nil {
			return err
		}
	}
	return nil
}
