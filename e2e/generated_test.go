package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/e2e/workload"
)

const (
	roundsPerSeed = 3
	stepsPerRound = 12
)

// TestGeneratedChangesConvergeSoak runs one seed with
//
//	CDC_SINKD_SOAK=1 go test -count=1 ./e2e -run 'Generated/^mysql$/^seed=17$'
func TestGeneratedChangesConvergeSoak(t *testing.T) {
	onEach(t, sources, func(t *testing.T, flavor testbed.Flavor) {
		seeds := int64(testbed.Scale(2, 200))
		var taken atomic.Int64
		var lanes sync.WaitGroup
		// A seed mostly waits, so several run at once. Each lane has a server of its own, since
		// one seed's statement-format write or open transaction would touch the others' pipelines.
		for range testbed.Scale(1, 3) {
			lanes.Go(func() {
				shop := reusedShop{flavor: flavor}
				defer shop.close(t)
				for seed := taken.Add(1) - 1; seed < seeds; seed = taken.Add(1) - 1 {
					t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runSeed(t, shop.emptied(t), int(seed)) })
				}
			})
		}
		lanes.Wait()
	})
}

// A trial is one seed: a workload, and a daemon that is started, stopped and killed between its statements.
type trial struct {
	*mirror
	random  *rand.Rand
	daemon  *testbed.Command // nil while none runs
	meddles bool
	history strings.Builder // in the format of a case

	statements, refusals int
}

func runSeed(t *testing.T, source *testbed.Server, seed int) {
	r := &trial{random: rand.New(rand.NewPCG(uint64(seed), 1))}
	r.mirror = newMirror(t, source, testbed.Settings{
		"sink/table.properties.bucket": fmt.Sprint(1 + r.random.IntN(2)),
		"daemon/checkpoint.interval":   []string{"20ms", "100ms", "300ms"}[r.random.IntN(3)],
	})
	defer func() {
		if t.Failed() {
			t.Logf("seed %d on %s ran:\n%s", seed, source.Flavor, &r.history)
		}
	}()
	execute, hangUp, err := source.OpenSession()
	r.must(err)
	defer hangUp()
	r.must(execute(testbed.Pick(source.Flavor, "USE shop", "SET ROLE "+testbed.User)))
	r.must(execute("CREATE SCHEMA other"))

	generator := workload.New(source.Flavor, seed, func(sql string) bool {
		r.meddle()
		return r.record(sql, execute(sql))
	})
	logIsEnough := workload.ScopeOf(seed) != workload.Anything
	if logIsEnough || r.random.IntN(2) == 0 {
		r.note("@sync")
		r.catchUp()
	}
	for round := 1; round <= roundsPerSeed; round++ {
		r.meddles = r.random.IntN(4) > 0 // else the whole round is replayed after a pause
		if r.meddles {
			r.start()
		}
		for range stepsPerRound {
			generator.Step()
		}
		if round < roundsPerSeed {
			r.converge(r.assertJavaReads)
		} else {
			r.converge(r.assertMirrors)
		}
		generator.Synced()
		if logIsEnough {
			r.assertCopiedOnce()
		}
		if t.Failed() {
			return
		}
	}
	if r.refusals > r.statements/3 {
		t.Errorf("the server refused %d of %d statements", r.refusals, r.statements)
	}
}

func (r *trial) record(sql string, err error) (accepted bool) {
	r.statements++
	if err == nil {
		fmt.Fprintf(&r.history, "%s;\n", sql)
		return true
	}
	r.refusals++
	fmt.Fprintf(&r.history, "-- refused: %s\n", sql)
	if !workload.IsRefusal(err) {
		r.t.Fatal(err)
	}
	return false
}

func (r *trial) note(event string) { fmt.Fprintf(&r.history, "-- %s\n", event) }

// meddle may come in the middle of a transaction, so it never waits for the daemon's progress.
func (r *trial) meddle() {
	if !r.meddles {
		return
	}
	switch lot := r.random.IntN(40); {
	case r.daemon == nil:
		if lot < 10 {
			r.start()
		}
	case lot == 0:
		r.stop()
	case lot < 3:
		r.note("SIGKILL")
		r.crash(r.daemon)
		r.reap()
	case lot < 13:
		time.Sleep(time.Duration(r.random.IntN(120)) * time.Millisecond)
	}
}

func (r *trial) start() {
	r.note("the daemon starts")
	r.daemon = r.startDaemon()
}

func (r *trial) stop() {
	r.note("SIGTERM")
	r.must(r.daemon.Signal(syscall.SIGTERM))
	result := r.reap()
	if tooYoungToCatchIt := result.ExitCode == -1 && len(result.Stderr) == 0; result.ExitCode != testbed.ExitDone && !tooYoungToCatchIt {
		r.t.Fatalf("after SIGTERM, %s", result)
	}
}

func (r *trial) reap() testbed.Result {
	result, err := r.daemon.Result()
	r.must(err)
	r.logRun(result)
	r.daemon = nil
	return result
}

// converge ends with no daemon running. One that runs has to get there without the help of a restart.
func (r *trial) converge(assertEqual func(table, sink string)) {
	r.note("@sync")
	if r.daemon != nil {
		tables, err := r.source.Tables(r.database)
		r.must(err)
		for _, table := range tables {
			r.awaitRows(r.daemon, table, r.source.Expected(r.t, r.database, table))
		}
		r.stop()
	}
	r.logRun(r.catchUp())
	r.assertConverged(r.status(), nil, assertEqual)
}

// logRun adds to the history what a daemon that has ended had to say.
func (r *trial) logRun(result testbed.Result) {
	for line := range strings.Lines(string(result.Stderr)) {
		r.note("  " + strings.TrimSpace(line))
	}
}
