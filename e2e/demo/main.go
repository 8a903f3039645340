// Command demo mirrors a small, busy shop from a real server, and checks the result.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// Samples are out of step with the checkpoints, or the lag would always be seen at one point of its cycle.
const samples, samplePause = 8, 850 * time.Millisecond

func main() {
	binary := flag.String("binary", "bin/cdc-sinkd", "the cdc-sinkd to show")
	flavor := flag.String("source", "", "the server: mysql, mariadb, postgres or postgres-latest; by default MariaDB, or else MySQL")
	flag.Parse()
	testbed.Main("demo", func(scratch string) error { return demonstrate(*binary, testbed.Flavor(*flavor), scratch) })
}

func demonstrate(binary string, flavor testbed.Flavor, scratch string) (err error) {
	step("Starting a database server (the first run downloads it)")
	source, err := launch(flavor)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	database := source.Flavor.Database()
	if err := source.RunScript(shopScript(source.Flavor)); err != nil {
		return err
	}
	say("%s listens on %s, with %d customers and %d orders. The shop is open.", source.Flavor, source.Addr(), customers, orders)
	load := source.StartLoad(2, 2*time.Millisecond, trade(database))

	step("The pipeline file")
	pipeline, metrics, err := writePipeline(binary, scratch, source)
	if err != nil {
		return err
	}
	if err := watchDaemon(pipeline, metrics, load, database); err != nil {
		return err
	}

	step("The shop closes: cdc-sinkd run pipeline.yaml --until-caught-up")
	if err := errors.Join(load.Stop(), pipeline.CatchUp()); err != nil {
		return err
	}
	for _, table := range shopTables {
		rows, err := pipeline.Verify(source, database, table)
		if err != nil {
			return err
		}
		say("%s.%-10s %7d rows, every value the same as in the source", database, table, rows)
	}
	step("Done. Removing the server and the warehouse")
	return nil
}

func launch(flavor testbed.Flavor) (*testbed.Server, error) {
	if flavor != "" {
		return testbed.Launch(flavor)
	}
	source, err := testbed.Launch(testbed.MariaDB)
	if !errors.Is(err, testbed.ErrUnavailable) {
		return source, err
	}
	source, mysqlErr := testbed.Launch(testbed.MySQL)
	if mysqlErr != nil {
		return nil, errors.Join(err, mysqlErr)
	}
	return source, nil
}

func writePipeline(binary, dir string, source *testbed.Server) (*testbed.Pipeline, testbed.Metrics, error) {
	password := testbed.Pick(source.Flavor, "MYSQL_PASSWORD", "POSTGRES_PASSWORD")
	pipeline, err := testbed.NewPipeline(binary, dir, source, testbed.Settings{
		"source/password":                   "${env:" + password + "}",
		"sink/catalog.properties.warehouse": "./warehouse",
		"daemon/state.dir":                  "./state",
		"daemon/checkpoint.interval":        "1s",
	})
	if err != nil {
		return nil, "", err
	}
	pipeline.Env = []string{password + "=" + testbed.Password}
	metrics, err := pipeline.ServeMetrics()
	if err != nil {
		return nil, "", err
	}
	text, err := os.ReadFile(pipeline.File)
	say("%s", text)
	return pipeline, metrics, err
}

// watchDaemon runs the daemon for a while, and shows what a user can ask of it meanwhile.
func watchDaemon(pipeline *testbed.Pipeline, metrics testbed.Metrics, load *testbed.Load, database string) error {
	step("cdc-sinkd run pipeline.yaml")
	daemon, err := pipeline.Start("run", "pipeline.yaml")
	if err != nil {
		return err
	}
	err = daemon.Await(func() error {
		status, err := pipeline.Status()
		if err == nil && !status.Streaming() {
			err = fmt.Errorf("the tables are not copied yet: %+v", status.Tables)
		}
		return err
	})
	if err != nil {
		return err
	}

	say("The tables are copied, and now follow the server's log.\n\n%12s %14s %8s", "transactions", "rows mirrored", "lag")
	for range samples {
		time.Sleep(samplePause)
		rows, rowsErr := metrics.Sum("cdc_sinkd_rows_total")
		lag, lagErr := metrics.Sum("cdc_sinkd_lag_seconds")
		if err := errors.Join(rowsErr, lagErr); err != nil {
			return errors.Join(err, daemon.Terminate())
		}
		say("%12d %14.0f %7.1fs", load.Committed(), rows, lag)
	}
	for _, verb := range []string{"status pipeline.yaml", "scan warehouse " + database + ".products"} {
		step("cdc-sinkd " + verb)
		out, err := pipeline.Output(strings.Fields(verb)...)
		if err != nil {
			return err
		}
		say("%s", out)
	}
	return daemon.Terminate()
}

func step(title string) { fmt.Printf("\n==> %s\n", title) }

func say(format string, args ...any) {
	for line := range strings.Lines(strings.TrimRight(fmt.Sprintf(format, args...), "\n") + "\n") {
		fmt.Print("    ", line)
	}
}
