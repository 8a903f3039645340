package verify

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/evolve"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// catchUpPatience bounds one wait for a daemon that runs but is behind.
const catchUpPatience = 2 * time.Minute

// view is a streaming table at one time. Its snapshot, which is nil if it has none, has every
// change up to position, and perhaps later ones.
type view struct {
	*mirror.Recorded
	position source.Position
	snapshot *paimon.Snapshot
}

// look returns the newest view. It waits out a checkpoint that is being published.
func (c *comparison) look(ctx context.Context) (*view, error) {
	const looksBeforeAsking = 4
	for began, looks := c.options.Clock.Now(), 1; ; looks++ {
		latest, err := c.readView(ctx)
		if latest != nil || err != nil {
			return latest, err
		}
		if c.unreachable != nil {
			return nil, setAside{Unverified, fmt.Sprintf("its last checkpoint is not published yet, and %v", c.unreachable)}
		}
		if looks > looksBeforeAsking {
			c.hasten(ctx, began)
		}
		if err := c.rest(ctx, looks); err != nil {
			return nil, err
		}
	}
}

// readView returns nil if the newest record is ahead of the snapshots.
func (c *comparison) readView(ctx context.Context) (*view, error) {
	log, err := checkpoint.Open(ctx, c.options.Store, c.options.Pipeline)
	if err != nil {
		return nil, err
	}
	recorded, err := mirror.RecordedTable(log.State(), c.report.Sink)
	if err != nil {
		return nil, err
	}
	if recorded == nil {
		return nil, setAside{Skipped, "the pipeline no longer has the table"}
	}
	switch c.report.Source = recorded.Source; {
	case recorded.State == tablestate.Parked:
		return nil, setAside{Parked, recorded.Reason}
	case recorded.State != tablestate.Streaming:
		return nil, setAside{Skipped, fmt.Sprintf("it is %s: %s", recorded.State, recorded.Reason)}
	case c.shape != nil && !sameLayout(recorded.Plan.Layout, c.shape.Layout):
		return nil, errMoved
	}
	latest := &view{Recorded: recorded}
	if latest.position, err = c.options.Source.ParsePosition(log.State().Position); err != nil {
		return nil, err
	}
	if latest.snapshot, err = c.options.Catalog.LatestSnapshot(ctx, recorded.Name); err != nil {
		return nil, err
	}
	if !recorded.PublishedIn(latest.snapshot) {
		return nil, nil
	}
	return latest, nil
}

func sameLayout(a, b evolve.Layout) bool {
	return a.Schema.ID == b.Schema.ID && a.KeepsRows == b.KeepsRows &&
		reflect.DeepEqual([]any{a.Table.Fields, a.Sources, a.Lagging}, []any{b.Table.Fields, b.Sources, b.Lagging})
}

// catchUp returns a view that covers a position or, if no daemon gets there, the newest one.
func (c *comparison) catchUp(ctx context.Context, to source.Position) (*view, error) {
	for began, looks := c.options.Clock.Now(), 1; ; looks++ {
		latest, err := c.look(ctx)
		if err != nil || latest.position.Covers(to) || c.unreachable != nil {
			return latest, err
		}
		if err := c.rest(ctx, looks); err != nil {
			return nil, err
		}
		c.hasten(ctx, began)
	}
}

// hasten asks for a checkpoint, since the next may be far off. It gives the daemon up if that fails.
func (c *comparison) hasten(ctx context.Context, waitingSince time.Time) {
	if c.options.Clock.Now().Sub(waitingSince) > catchUpPatience {
		c.unreachable = errors.New("the daemon is far behind the source")
		return
	}
	c.unreachable = c.options.Daemon.Hasten(ctx)
}

func (c *comparison) rest(ctx context.Context, looks int) error {
	return clock.Sleep(ctx, c.options.Clock, clock.Backoff(looks, 25*time.Millisecond, 2*time.Second))
}

func (c *comparison) filesOf(ctx context.Context, of *view) (map[paimon.Bucket][]paimon.DataFile, error) {
	if of.snapshot == nil {
		return nil, nil
	}
	if of.snapshot.SchemaID > of.Plan.Schema.ID {
		return nil, errMoved
	}
	entries, err := paimon.LiveEntries(ctx, c.options.Store, of.Name, of.snapshot)
	return lsm.ByBucket(entries), err
}

func (c *comparison) place(of *view, bucket paimon.Bucket) *lsm.Files {
	return &lsm.Files{
		Store: c.options.Store, Table: of.Name, Bucket: bucket, Schema: of.Plan.Schema,
		SchemaByID: func(ctx context.Context, id int64) (*paimon.Schema, error) {
			return c.options.Catalog.Schema(ctx, of.Name, id)
		},
	}
}
