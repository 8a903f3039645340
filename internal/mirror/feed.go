package mirror

import (
	"context"
	"errors"

	"github.com/cdc-sinkd/cdc-sinkd/internal/fill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/writer"
)

// feed is the way from a table's changes to its trees.
type feed struct {
	plan   *Plan
	router *router.Router
	trees  *writer.Table
	// incomplete has the changes that wait for values which the log left out.
	incomplete *fill.Queue
}

// write buffers whole rows. An error that is not a fatalError concerns this table alone.
func (f *feed) write(batch *row.Batch) error {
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

// fatalError ends the run, where another error would have one table copied again.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// openFeed starts taking the table's changes. load lists the files of its trees.
func (m *Mirror) openFeed(t *table, plan *Plan, private bool, load func(context.Context) ([]paimon.Entry, error)) error {
	trees, err := m.writer.Open(writer.TableOptions{
		Name: t.sink, Schema: plan.Schema, Options: m.options.TableOptions, Private: private, Load: load,
		Published: func(ctx context.Context) ([]paimon.Entry, error) { return m.publisher.committer.Files(ctx, t.sink) },
	})
	if err != nil {
		return err
	}
	t.feed = &feed{plan: plan, router: router.New(plan.Schema), trees: trees, incomplete: fill.NewQueue(plan.Schema.Types(), plan.Schema.KeyColumns())}
	return m.stream.Watch(plan.Table, t.definedAt)
}
