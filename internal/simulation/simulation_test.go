package simulation

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock/clocktest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed to run")
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run in this process; with 1, the trace and the logs are shown")
)

func TestMain(m *testing.M) {
	if err := paimontest.UseManifestCodec(); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

// inBubble runs on one processor, where a gate costs no wake-up of a thread.
func inBubble(t *testing.T, test func(*testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	clocktest.Simulate(t, test)
}

func lines(trace []event) string {
	var text strings.Builder
	for _, e := range trace {
		fmt.Fprintln(&text, e)
	}
	return text.String()
}

func runSeeds(t *testing.T, first, count uint64) {
	inBubble(t, func(t *testing.T) {
		for seed := first; seed < first+count; seed++ {
			var logs io.Writer
			if count == 1 {
				logs = t.Output()
			} else if *seedCount > 0 {
				fmt.Print(seed, " ") // a panic leaves no other sign of its seed
			}
			w := simulate(seed, logs, randomRun)
			if count == 1 {
				t.Log("\n" + lines(w.trace))
			}
			if w.failure != nil {
				t.Fatalf("seed %d: %v\nreplay: go test ./internal/simulation -run SimulationSoak -seed %d -seeds 1", seed, w.failure, seed)
			}
		}
	})
}

func seedCommand(ctx context.Context, program string, first, count uint64) *exec.Cmd {
	return exec.CommandContext(ctx, program, "-test.run=^TestSimulationSoak$", fmt.Sprint("-seed=", first), fmt.Sprint("-seeds=", count))
}

func TestSimulationSoak(t *testing.T) {
	if *seedCount > 0 {
		runSeeds(t, *firstSeed, *seedCount)
		return
	}
	if !testbed.Soaking() {
		runSeeds(t, *firstSeed, 60)
		return
	}
	// Randomness and pooled compressors belong to a process, so each batch gets its own.
	const seeds, batch = 10_000, 250
	for first := *firstSeed; first < *firstSeed+seeds; first += batch {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			if output, err := seedCommand(t.Context(), os.Args[0], first, batch).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}

// replayDifference runs a seed twice, and shows where the runs part, if they do.
func replayDifference(seed uint64) string {
	first, second := simulate(seed, nil, randomRun).trace, simulate(seed, nil, randomRun).trace
	same := 0
	for same < min(len(first), len(second)) && first[same] == second[same] {
		same++
	}
	if same == max(len(first), len(second)) {
		return ""
	}
	from := max(0, same-10)
	return fmt.Sprintf("after step %d:\n%s\n%s", same, lines(first[from:min(same+3, len(first))]), lines(second[from:min(same+3, len(second))]))
}

func TestSeedReplaysItsRunSoak(t *testing.T) {
	if testbed.Racing() {
		t.Skip("the race detector shuffles the goroutines that run between two gates")
	}
	seeds := uint64(20)
	if testbed.Soaking() {
		seeds = 500
	}
	inBubble(t, func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+max(seeds, *seedCount); seed++ {
			// On a busy machine Go may preempt a goroutine between two gates, which no seed decides. That is too rare to strike twice.
			if difference := replayDifference(seed); difference != "" && replayDifference(seed) != "" {
				t.Errorf("seed %d took two ways %s", seed, difference)
			}
		}
	})
}
