package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/writer"
)

const (
	// parallelCommits is how many tables are published at once; the time goes on fsync.
	parallelCommits = 16
	// maxPublishAttempts bounds, in checkpoints, the work that a failing table carries forward.
	maxPublishAttempts = 60
)

// publisher does a checkpoint's slow part: the record, then the snapshots. It belongs to
// the checkpoint in flight, and otherwise to the loop.
type publisher struct {
	options   Options
	log       *checkpoint.Log
	committer *commit.Committer
	// queues has each sink's unpublished changes, and an empty queue until a record says that none are left.
	queues map[paimon.TableName]*queue
}

type queue struct {
	changes  []commit.Change
	failures int
	err      error
}

type checkpointResult struct {
	number int64
	// complete says that no work is carried forward.
	complete bool
	sinks    map[paimon.TableName]sinkResult
}

type sinkResult struct {
	err error
	// givenUp says that changes were dropped, so the table needs a new copy.
	givenUp bool
	// switching says that a cut-over is carried forward.
	switching bool
}

func newPublisher(options Options, log *checkpoint.Log) *publisher {
	return &publisher{
		options:   options,
		log:       log,
		committer: commit.New(commit.Options{Store: options.Store, Catalog: options.Catalog, Clock: options.Clock, User: options.owner()}),
		queues:    map[paimon.TableName]*queue{},
	}
}

// recordsWork reports whether the newest record lists any work, published since or not.
func (p *publisher) recordsWork() bool { return len(p.queues) > 0 }

// failure is why work is still unpublished, or nil.
func (p *publisher) failure() error {
	for _, q := range p.queues {
		if len(q.changes) > 0 {
			return warehouseFailure(q.err)
		}
	}
	return nil
}

func (p *publisher) checkpoint(ctx context.Context, b *barrier) (checkpointResult, error) {
	outcomes, err := b.cut.Wait()
	if err != nil {
		return checkpointResult{}, warehouseFailure(err)
	}
	p.take(ctx, b, outcomes)
	update := checkpoint.Entries{}
	for id, saved := range b.tables {
		update[tableEntry(id)] = nil
		if saved != nil {
			if update[tableEntry(id)], err = json.Marshal(saved); err != nil {
				return checkpointResult{}, fmt.Errorf("save the state of %s: %w", id, err)
			}
		}
	}
	if err := p.record(ctx, b.header, update); err != nil {
		return checkpointResult{}, err
	}

	hadCutOver := len(b.newSchemas) > 0
	done := checkpointResult{complete: true, sinks: p.publishAll(ctx)}
	givenUp := false
	for _, sink := range done.sinks {
		done.complete, givenUp = done.complete && sink.err == nil, givenUp || sink.givenUp
	}
	// Status reads records, so it learns of a published cut-over from the next one. Work that
	// was given up stays on record until its table is recorded as outdated.
	if (b.last || hadCutOver) && p.recordsWork() && !givenUp {
		if err := p.record(ctx, b.header, checkpoint.Entries{}); err != nil {
			return checkpointResult{}, err
		}
	}
	for sink, entries := range b.garbage {
		for _, entry := range entries {
			// A failure leaves only an orphan.
			_ = p.options.Store.Delete(ctx, sink.DataPath(entry.Bucket, entry.File.Name))
		}
	}
	done.number = p.log.State().Number
	return done, nil
}

// take sorts a cut's files into the barrier's copies, its garbage, and the queues.
func (p *publisher) take(ctx context.Context, b *barrier, outcomes []writer.Outcome) {
	copies := map[paimon.TableName]*savedCopy{}
	for _, saved := range b.tables {
		if saved != nil && saved.Copy != nil {
			copies[saved.Sink] = saved.Copy
		}
	}
	for _, o := range outcomes {
		b.garbage[o.Table] = append(b.garbage[o.Table], o.Garbage...)
		if o.Private {
			copies[o.Table].Changes = o.Added
			continue
		}
		if !o.Replace && len(o.Added)+len(o.CompactBefore) == 0 {
			continue
		}
		change := commit.Change{
			Table: o.Table, Position: b.header.Position, SchemaID: o.Schema.ID,
			Replace: o.Replace, Added: o.Added, CompactBefore: o.CompactBefore, CompactAfter: o.CompactAfter,
		}
		if o.Replace && b.newSchemas[o.Table] {
			change.NewSchema = o.Schema
		}
		p.enqueue(ctx, change)
	}
}

// enqueue adds a change to the next record.
func (p *publisher) enqueue(ctx context.Context, change commit.Change) {
	change.Checkpoint = p.log.State().Number + 1
	// Without the id, 0 stands in: at worst, a later run cannot rule out a repeat and copies again.
	change.After, _ = p.committer.LatestID(ctx, change.Table)
	q := p.queues[change.Table]
	if q == nil {
		q = &queue{}
		p.queues[change.Table] = q
	}
	q.changes = append(q.changes, change)
}

// record appends update, together with all the work that is unpublished.
func (p *publisher) record(ctx context.Context, header checkpoint.Header, update checkpoint.Entries) (err error) {
	for sink, q := range p.queues {
		if len(q.changes) == 0 {
			update[workEntry(sink)] = nil
			delete(p.queues, sink)
		} else if update[workEntry(sink)], err = json.Marshal(q.changes); err != nil {
			return fmt.Errorf("save the changes of %s: %w", sink, err)
		}
	}
	if err = p.log.Append(ctx, header, update); err != nil && !errors.Is(err, checkpoint.ErrFenced) {
		return warehouseFailure(err)
	}
	return err
}

func (p *publisher) publishAll(ctx context.Context) map[paimon.TableName]sinkResult {
	var (
		mu      sync.Mutex
		commits errgroup.Group
		results = map[paimon.TableName]sinkResult{}
	)
	commits.SetLimit(parallelCommits)
	for sink, q := range p.queues {
		commits.Go(func() error {
			published := p.publish(ctx, q)
			mu.Lock()
			defer mu.Unlock()
			results[sink] = published
			return nil
		})
	}
	_ = commits.Wait() // each table's error is in its result
	return results
}

// publish works through a sink's queue in order, as far as it can.
func (p *publisher) publish(ctx context.Context, q *queue) sinkResult {
	for len(q.changes) > 0 {
		change := q.changes[0]
		if q.err = p.committer.Publish(ctx, change); q.err == nil {
			q.changes, q.failures = q.changes[1:], 0
			continue
		}
		if q.failures++; q.failures < maxPublishAttempts && !errors.Is(q.err, commit.ErrConflict) {
			p.options.Logger.Warn("a snapshot is carried forward to the next checkpoint", "error", q.err)
			return sinkResult{err: q.err, switching: switches(q.changes)}
		}
		// Only a later cut-over can stand without the change.
		later := slices.IndexFunc(q.changes[1:], func(c commit.Change) bool { return c.Replace })
		if q.failures = 0; later < 0 {
			q.changes = nil
			return sinkResult{err: q.err, givenUp: true}
		}
		q.changes = q.changes[1+later:]
	}
	return sinkResult{}
}

// filesOf lists a sink's files once the given changes, some of which may be published, all are.
func (p *publisher) filesOf(ctx context.Context, sink paimon.TableName, changes []commit.Change) ([]paimon.Entry, error) {
	published, err := p.committer.Files(ctx, sink)
	if err != nil || len(changes) == 0 {
		return published, err
	}
	files := map[string]paimon.Entry{}
	add := func(entries []paimon.Entry) {
		for _, entry := range entries {
			files[entry.File.Name] = entry
		}
	}
	add(published)
	for _, change := range changes {
		if change.Replace {
			clear(files)
		}
		add(change.Added)
		for _, entry := range change.CompactBefore {
			delete(files, entry.File.Name)
		}
		add(change.CompactAfter)
	}
	return slices.Collect(maps.Values(files)), nil
}
