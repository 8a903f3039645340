package mirror

import (
	"context"
	"errors"

	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/evolve"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/writer"
)

// feed is the way from a table's changes, in the source's layout, to its trees.
type feed struct {
	plan       *Plan
	projection *evolve.Projection
	router     *router.Router
	trees      *writer.Table
	omissions
}

// adopt makes the feed take the rows of a plan.
func (f *feed) adopt(plan *Plan) {
	f.plan, f.projection, f.router = plan, plan.Projection(), router.New(plan.Schema)
	f.reshape(plan)
}

// write buffers whole rows. An error that is not a fatalError concerns this table alone.
func (f *feed) write(batch *row.Batch) error {
	batch = f.projection.ToSink(batch)
	routes, err := f.router.Split(batch)
	for _, route := range routes {
		if err = f.trees.Write(route.Bucket, batch, route.Rows); errors.Is(err, lsm.ErrUnreadable) {
			break
		} else if err != nil {
			return fatalError{warehouseFailure(err)}
		}
	}
	return err
}

// prepareKeys gives keys their stored form. A key column's memory is shared with its projection.
func (f *feed) prepareKeys(batch *row.Batch) error {
	return f.router.PrepareKeys(f.projection.ToSink(batch))
}

// fatalError ends the run, where another error would have one table copied again.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// trees says what a feed's trees start with.
type trees struct {
	private bool
	load    func(context.Context) ([]paimon.Entry, error)
	// unpublished may have schemas that the warehouse lacks.
	unpublished []commit.Change
}

// openFeed starts taking the table's changes.
func (m *Mirror) openFeed(t *table, plan *Plan, from trees) error {
	opened, err := m.writer.Open(writer.TableOptions{
		Name: t.sink, Schema: plan.Schema, Options: m.options.TableOptions, Private: from.private, Load: from.load,
		Published: func(ctx context.Context) ([]paimon.Entry, error) { return m.publisher.committer.Files(ctx, t.sink) },
		SchemaByID: func(ctx context.Context, id int64) (*paimon.Schema, error) {
			for _, change := range from.unpublished {
				if change.NewSchema != nil && change.SchemaID == id {
					return change.NewSchema, nil
				}
			}
			return m.options.Catalog.Schema(ctx, t.sink, id)
		},
	})
	if err != nil {
		return err
	}
	t.feed = &feed{trees: opened}
	t.feed.adopt(plan)
	return m.stream.Watch(plan.Table, t.definedAt)
}
