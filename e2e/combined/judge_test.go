package combined_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const patience = 2 * time.Minute

// A sink is what a trial remembers of a table in the warehouse.
type sink struct {
	sinkName
	want want
	// rows are as Java last read them, and tagged as it did when each tag was made at rest.
	rows   testbed.Table
	tagged map[string]testbed.Table
	stream stream
}

// await repeats a check, while every daemon runs.
func (r *trial) await(limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(300 * time.Millisecond) {
		for _, n := range r.cluster.Nodes {
			if n.Daemon != nil && !n.Daemon.Running() {
				return r.kill(n)
			}
		}
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// settle has the running daemons publish all that the source has, and judges the sinks.
func (r *trial) settle() {
	through := time.Now().UTC().Format(time.RFC3339Nano)
	var status testbed.Status
	r.must(r.await(patience, func() (err error) {
		if err = r.expectDone("wait", r.File, "--through", through, "--timeout", "10s"); err != nil {
			return errors.Join(err, r.resumeAll())
		}
		if status, err = r.Status(); err == nil && slices.ContainsFunc(status.Tables, isUnsettled) {
			err = errors.Join(fmt.Errorf("the status is %+v", status), r.resumeAll())
		}
		return err
	}))
	r.checkCopies(status)
	r.readSinks()
	for _, s := range r.sinks {
		r.follow(s, status, false)
	}
	r.generator.Synced()
	r.trades.synced()
}

func isUnsettled(t testbed.TableStatus) bool { return t.State != "streaming" && t.State != "dropped" }

func (r *trial) resumeAll() error {
	status, err := r.Status()
	for _, table := range status.Tables {
		if table.State == "paused" && err == nil {
			_, err = r.attempt("resume", r.File, table.Source)
		}
	}
	return err
}

// checkCopies guards against a mirror that is right only because it was copied again.
func (r *trial) checkCopies(status testbed.Status) {
	for _, table := range status.Tables {
		// A cascade into a transformed table may cost a copy.
		cascades := !r.flavor.IsPostgres() && !isShard(strings.TrimPrefix(table.Source, "shop.")) && (r.generated.filtered || r.generated.projected)
		allowed := 1 + r.resyncs + r.reloads
		for _, name := range r.truncated {
			if r.pauses > 0 && strings.HasSuffix(table.Source, "."+name) {
				allowed++
			}
		}
		if r.logIsEnough() && !cascades && table.Copies > allowed {
			r.must(fmt.Errorf("%s was copied %d times, though the log had all its changes and only %d were asked for", table.Source, table.Copies, allowed))
		}
	}
}

// readSinks compares each sink with the source, which must be so by now.
func (r *trial) readSinks() {
	wants, err := r.wants(r.source)
	r.must(err)
	maps.DeleteFunc(r.sinks, func(name sinkName, _ *sink) bool { _, wanted := wants[name]; return !wanted })
	for name, w := range wants {
		if r.sinks[name] == nil {
			r.sinks[name] = &sink{sinkName: name, tagged: map[string]testbed.Table{}}
		}
		s, got := r.sinks[name], r.read(testbed.Java(r.t), name)
		if err := w.compare(got); err != nil {
			late := r.await(10*time.Second, func() error { return w.compare(r.read(testbed.Java(r.t), name)) })
			r.must(fmt.Errorf("%s differs from the source%s: %w", name, when(late == nil, " for a while after wait has returned"), err))
		}
		if w.keepsRows() || w.engine == softDeletes {
			r.blame(s, "the rows that it keeps", checkKept(s.rows, got))
		}
		s.want, s.rows = w, got
	}
}

// read may meet the expiry of its snapshot, or the moment between a new key's snapshot and its schema.
func (r *trial) read(java testbed.JavaReader, name sinkName) (got testbed.Table) {
	r.must(r.await(3*time.Second, func() (err error) {
		got, err = java.ReadTable(r.lake.files, name.database, name.table)
		return err
	}))
	return got
}

// checkKept allows a row to move to another partition.
func checkKept(before, now testbed.Table) error {
	now.Key = slices.DeleteFunc(slices.Clone(now.Key), func(name string) bool { return slices.Contains(now.Partitions, name) })
	before.Key = now.Key
	kept := keysOf(now)
	for key := range keysOf(before) {
		if !kept[key] {
			return fmt.Errorf("the key %q is gone", key.Cells())
		}
	}
	return nil
}

func (r *trial) blame(s *sink, reading string, err error) {
	r.t.Helper()
	if err != nil {
		r.must(fmt.Errorf("%s, %s: %w", s.sinkName, reading, err))
	}
}

func (r *trial) tagAtRest() {
	if r.round != newDice(r.seed, reading, 0).IntN(2*rounds) {
		return
	}
	tag := fmt.Sprint("at-rest-", r.round)
	r.must(r.expectDone("tag", "create", r.File, tag))
	for _, s := range r.sinks {
		s.tagged[tag] = s.rows
	}
}

// finish has what is left in the background done, and then asks every reader.
func (r *trial) finish() {
	for _, n := range r.cluster.Nodes {
		r.must(r.terminate(n))
	}
	r.must(r.expectDone("run", r.File, "--until-caught-up"))
	r.must(r.expectDone("verify", r.File))
	status, err := r.Status()
	r.must(err)
	r.readSinks()
	for _, s := range r.sinks {
		r.follow(s, status, true)
		r.checkOtherReaders(s)
		r.checkPast(s)
	}
}

// oldestJava is the oldest release that the manual says can read the draw's tables.
func (r *trial) oldestJava() testbed.JavaReader {
	if r.generated.engine == lastValues {
		return testbed.OldJava(r.t, testbed.OldPaimon)
	}
	return testbed.OldJava(r.t, testbed.OldestPaimon)
}

func (r *trial) checkOtherReaders(s *sink) {
	for n, java := range []testbed.JavaReader{testbed.Java(r.t), r.oldestJava()} {
		if n > 0 {
			r.blame(s, "read by "+java.String(), testbed.Compare(r.read(java, s.sinkName), s.rows))
		}
		if len(s.rows.Rows) > 0 {
			row := pick(newDice(r.seed, reading, n), s.rows.Rows...)
			found := java.Lookup(r.t, r.lake.files, s.database, s.table, s.rows.KeyOf(row)...)
			r.blame(s, "looked up by "+java.String(),
				testbed.Compare(testbed.Table{Schema: s.rows.Schema, Rows: found}, testbed.Table{Schema: s.rows.Schema, Rows: []testbed.Row{row}}))
		}
	}
	if r.place == behindHive || r.place == behindREST {
		r.blame(s, "read through the catalog", testbed.Compare(r.lake.Read(r.t, s.database, s.table, 0), s.rows))
	}
	if r.options[r.round].iceberg() && r.lake.iceberg != nil {
		shown := testbed.IcebergTable{Location: r.lake.files + "/" + testbed.TableDir("", s.database, s.table), Properties: r.lake.iceberg}
		r.blame(s, "read as Iceberg", testbed.Compare(testbed.PyIceberg(r.t).Read(r.t, shown, ""), s.rows.AsIceberg()))
	}
	own := *r.Pipeline
	own.Warehouse = r.lake.files
	scanned, err := own.Scan(s.database, s.table)
	r.must(err)
	r.blame(s, "read by scan", testbed.Compare(scanned, s.rows))
}

// checkPast reads every tag, and some snapshots of sales.
func (r *trial) checkPast(s *sink) {
	last := r.options[r.round]
	if slices.ContainsFunc(r.options[:], func(o options) bool {
		return o.vectors() != last.vectors() || s.want.engine != plain && o.looksUp() != last.looksUp()
	}) {
		return // Paimon reads the past under the present options
	}
	tags, err := testbed.Tags(r.lake.files, s.database, s.table)
	r.must(err)
	for tag := range s.tagged {
		if !slices.Contains(tags, tag) && r.place != behindREST { // whose server may have replaced the table
			r.must(fmt.Errorf("%s lacks the tag %s", s.sinkName, tag))
		}
	}
	for _, tag := range tags {
		got := testbed.Java(r.t).ReadWith(r.t, r.lake.files, s.database, s.table, "scan.tag-name", tag)
		if then, ok := s.tagged[tag]; ok {
			r.blame(s, "at the tag "+tag, testbed.Compare(got, then))
		} else if s.want.isSales {
			r.blame(s, "at the tag "+tag, s.want.checkBalance(got))
		}
	}
	snapshots, err := testbed.Snapshots(r.lake.files, s.database, s.table)
	r.must(err)
	if r.history != keptSnapshots {
		// A kill may have cut an expiry short, whose snapshots stay listed and unreadable while a takeover holds the next back.
		snapshots = snapshots[max(len(snapshots)-2, 0):]
	}
	for d, left := newDice(r.seed, reading, 0), 3; s.want.isSales && left > 0; left-- {
		id := pick(d, snapshots...)
		got := testbed.Java(r.t).ReadSnapshot(r.t, r.lake.files, s.database, s.table, id)
		r.blame(s, fmt.Sprint("at snapshot ", id), s.want.checkBalance(got))
	}
}
