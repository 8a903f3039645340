package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A cost is what one reader of the source took. The server's CPU is not in it.
type cost struct {
	wall, cpu time.Duration
	peakRSS   int64
}

// A phase is one piece of work, done by the drain and by the daemon.
type phase struct {
	name, unit    string
	count         int
	drain, daemon cost
}

// median returns the run with the middle wall time.
func median(runs []cost) cost {
	slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return runs[len(runs)/2]
}

func measureInProcess(work func() error) (cost, error) {
	cpuBefore, start := ownCPU(), time.Now()
	err := work()
	return cost{wall: time.Since(start), cpu: ownCPU() - cpuBefore}, err
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measureDaemon times the whole process, from its start to its last published snapshot and exit.
func measureDaemon(pipeline *testbed.Pipeline) (cost, error) {
	start := time.Now()
	result, err := pipeline.Run("run", pipeline.File, "--until-caught-up")
	if err == nil && result.ExitCode != testbed.ExitDone {
		err = fmt.Errorf("%s", result)
	}
	return cost{time.Since(start), result.CPU, result.PeakRSS}, err
}

func report(out io.Writer, phases ...phase) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "phase\treader\trate\tseconds\tCPU-seconds\tpeak RSS\tof the drain\t")
	for _, p := range phases {
		line := func(reader string, c cost, memory string) {
			fmt.Fprintf(table, "%s\t%s\t%.0f %s/s\t%.2f\t%.2f\t%s\t%.2f\t\n", p.name, reader,
				float64(p.count)/c.wall.Seconds(), p.unit, c.wall.Seconds(), c.cpu.Seconds(), memory, p.drain.wall.Seconds()/c.wall.Seconds())
		}
		line("drain", p.drain, "-")
		line("cdc-sinkd", p.daemon, fmt.Sprint(p.daemon.peakRSS>>20, " MiB"))
	}
	return table.Flush()
}
