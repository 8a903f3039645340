package combined_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/e2e/workload"
)

const stepsPerRound = 14

// A trial is one seed's run. In each round a writer, an operator and faults act at once; then all rest,
// and the sinks are judged. Only the writer is on the test's goroutine, so the other two return errors.
type trial struct {
	draw
	*testbed.Pipeline
	t       *testing.T
	journal journal
	round   int

	source   *testbed.Server
	toSource *testbed.Proxy
	lake     lake
	cluster  *testbed.Cluster

	execute   func(sql string) error
	hangUp    func()
	generator *workload.Generator
	trades    *sales

	sinks map[sinkName]*sink
	// These count what may have had a table copied again. A TRUNCATE does so while its table is paused.
	resyncs, reloads, pauses int
	truncated                []string
}

func runTrial(t *testing.T, servers *servers, w draw) {
	t.Log(w)
	r := &trial{draw: w, t: t, sinks: map[sinkName]*sink{}}
	r.setUp(servers)
	r.must(r.expectDone("check", r.File))
	for _, n := range r.cluster.Nodes {
		r.must(r.start(n))
	}
	r.settle()
	for r.round = range rounds {
		r.reload()
		r.storm()
		r.settle()
		r.tagAtRest()
	}
	r.finish()
}

func (r *trial) must(err error) {
	r.t.Helper()
	if err != nil {
		r.journal.note("FAILED: %v", err)
		r.t.Fatal(err)
	}
}

func (r *trial) setUp(servers *servers) {
	r.source = servers.source(r.t, r.flavor)
	dir, err := os.MkdirTemp("", fmt.Sprintf("cdc-sinkd-seed-%d-", r.seed))
	r.must(err)
	r.t.Cleanup(func() { r.report(dir) })
	r.toSource, r.lake = testbed.StartProxy(r.t, r.source.Addr()), servers.lake(r.t, r.place, dir)

	settings := r.lake.Settings()
	maps.Copy(settings, r.daemon)
	maps.Copy(settings, r.optionSettings())
	settings["source/port"], settings["daemon/id"] = strconv.Itoa(r.toSource.Port), fmt.Sprint("seed-", r.seed)
	settings["route"], settings["transform"] = r.routeSection(), r.transformSection()
	r.Pipeline, err = testbed.NewPipeline(*binary, dir, r.source, settings)
	r.must(err)
	r.cluster = &testbed.Cluster{Nodes: []*testbed.Node{{Pipeline: r.Pipeline, Name: "daemon"}}}
	if r.nodes > 1 {
		r.cluster, err = testbed.NewCluster(r.Pipeline)
		r.must(err)
	}
	r.t.Cleanup(func() {
		for _, n := range r.cluster.Nodes {
			_ = r.kill(n) // how it ended is in the journal
		}
	})

	r.connect()
	r.t.Cleanup(func() { r.hangUp() })
	r.write("CREATE SCHEMA other")
	r.generator = workload.New(r.flavor, r.seed, r.write)
	r.trades = newSales(r.draw, newDice(r.seed, writing, rounds), r.write)
}

// report leaves a failed seed's folder, with its pipeline file and any local warehouse.
func (r *trial) report(dir string) {
	if !r.t.Failed() {
		r.must(os.RemoveAll(dir))
		return
	}
	story := r.String() + r.journal.String()
	r.t.Logf("%s\nkept in %s; to repeat it: CDC_SINKD_SEED=%d CDC_SINKD_DURATION=0 make soak ONLY=Combined", story, dir, r.seed)
	r.must(os.WriteFile(filepath.Join(dir, "journal"), []byte(story), 0o600))
}

// optionSettings are those of the round, and empty for the options that it no longer has.
func (r *trial) optionSettings() testbed.Settings {
	settings := testbed.Settings{}
	for _, o := range r.options[:r.round+1] {
		for key := range o {
			settings["sink/table.properties."+key] = r.options[r.round][key]
		}
	}
	return settings
}

func (r *trial) reload() {
	if r.round == 0 || maps.Equal(r.options[r.round], r.options[r.round-1]) {
		return
	}
	r.reloads++
	r.journal.note("SIGHUP, with %v", r.options[r.round])
	r.must(r.Configure(r.optionSettings()))
	for _, n := range r.cluster.Nodes {
		r.must(n.Daemon.Signal(syscall.SIGHUP))
	}
}

func (r *trial) connect() {
	execute, hangUp, err := r.source.OpenSession()
	r.must(err)
	r.execute, r.hangUp = execute, hangUp
	r.must(r.execute(testbed.Pick(r.flavor, "USE shop", "SET ROLE "+testbed.User)))
}

func (r *trial) write(sql string) (accepted bool) {
	err := r.execute(sql)
	r.journal.note("%s%s;", when(err != nil, "-- refused: "), sql)
	if !workload.IsRefusal(err) {
		r.must(err)
	}
	if strings.HasPrefix(sql, "TRUNCATE ") {
		r.truncated = append(r.truncated, strings.Fields(sql)...)
	}
	return err == nil
}

func (r *trial) logIsEnough() bool { return workload.ScopeOf(r.seed) != workload.Anything }

func (r *trial) storm() {
	r.journal.note("round %d", r.round)
	var others sync.WaitGroup
	var operated, struck error
	others.Go(func() { operated = r.operate(newDice(r.seed, operating, r.round)) })
	others.Go(func() { struck = r.strike(newDice(r.seed, striking, r.round)) })
	calm := make(chan struct{})
	go func() { others.Wait(); close(calm) }()
	defer func() {
		<-calm
		r.must(errors.Join(operated, struck))
	}()

	d := newDice(r.seed, writing, r.round)
	for range stepsPerRound {
		r.generator.Step()
		r.trades.trade(d)
		switch lot := d.IntN(200); {
		case lot == 0:
			r.restartSource()
		case lot < 20:
			r.trades.alter(d, !r.logIsEnough())
		}
		d.rest(300 * time.Millisecond)
	}
	for lastTrade := time.Now().Add(10 * time.Second); time.Now().Before(lastTrade); {
		select {
		case <-calm:
			return
		case <-time.After(200 * time.Millisecond):
			r.trades.trade(d)
		}
	}
}

func (d dice) rest(atMost time.Duration) { time.Sleep(time.Duration(d.Int64N(int64(atMost)))) }

func (r *trial) restartSource() {
	r.journal.note("the source restarts")
	r.hangUp()
	r.source.Restart(r.t)
	r.connect()
}
