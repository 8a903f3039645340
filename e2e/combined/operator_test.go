package combined_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// operate runs verbs amid DDL and faults, so they may be refused. It leaves some tables paused.
func (r *trial) operate(d dice) error {
	names := slices.SortedFunc(maps.Keys(r.sinks), func(a, b sinkName) int { return strings.Compare(a.String(), b.String()) })
	for step := range 1 + d.IntN(4) {
		d.rest(time.Second)
		table := pick(d, names...).String()
		var args []string
		switch verb := pick(d, "resync", "resync", "pause", "pause", "rescale", "rescale", "compact", "expire", "tag", "verify"); verb {
		case "resync":
			r.resyncs++
			args = []string{verb, r.File, table}
		case "pause":
			r.pauses++
			if _, err := r.attempt(verb, r.File, table); err != nil {
				return err
			}
			d.rest(time.Second)
			args = []string{pick(d, "resume", "resume", "resume", "compact"), r.File, table}
		case "rescale":
			args = []string{verb, r.File, table, "--buckets", pick(d, "1", "2", "4", "5")}
		case "tag":
			args = []string{verb, "create", r.File, fmt.Sprintf("amid-%d-%d", r.round, step)}
		case "verify":
			args = []string{verb, r.File, "--json"}
		default:
			args = []string{verb, r.File}
		}
		result, err := r.attempt(args...)
		if err == nil && args[0] == "verify" {
			err = checkNoAlarm(result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// attempt runs a verb that may be refused, but must neither hang nor crash.
func (r *trial) attempt(args ...string) (testbed.Result, error) {
	command := strings.Join(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == r.File }), " ")
	r.journal.note("$ %s", command)
	result, err := r.Run(args...)
	r.journal.note("$ %s exits with %d: %.600s", command, result.ExitCode, bytes.Join(bytes.Fields(result.Stdout), []byte(" ")))
	r.journal.addLog(args[0], result.Stderr)
	if err == nil && (result.ExitCode < 0 || result.ExitCode == testbed.ExitUsage) { // a panic too exits with 2
		err = fmt.Errorf("%s", result)
	}
	return result, err
}

func (r *trial) expectDone(args ...string) error {
	result, err := r.attempt(args...)
	if err == nil && result.ExitCode != testbed.ExitDone {
		err = fmt.Errorf("%s", result)
	}
	return err
}

// checkNoAlarm holds verify to telling lag from a difference.
func checkNoAlarm(result testbed.Result) error {
	var report struct {
		Tables []struct {
			Sink, Result string
			Differences  json.RawMessage
		}
	}
	if result.ExitCode != testbed.ExitTableFault {
		return nil
	}
	if err := json.Unmarshal(result.Stdout, &report); err != nil {
		return fmt.Errorf("%w: %s", err, result)
	}
	for _, table := range report.Tables {
		if table.Result == "differs" {
			return fmt.Errorf("verify says that %s differs: %s", table.Sink, bytes.Join(bytes.Fields(table.Differences), nil))
		}
	}
	return nil
}
