package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// connection is the database as one process reaches it.
type connection struct {
	*database
	process *process
	// omits says that updates leave unchanged values out.
	omits bool
	// started is what Start last returned, or nil.
	started source.Position
	// acknowledged is told of each position that the database may forget.
	acknowledged func(position)
}

func (c *connection) call(ctx context.Context, kind, subject string) error {
	switch c.process.pass(kind, subject) {
	case succeeds:
		return ctx.Err()
	case killed:
		return errKilled
	default:
		return source.ErrUnavailable
	}
}

func (*connection) Identity() string                              { return "model" }
func (*connection) LogsDDL() bool                                 { return true }
func (*connection) Check(context.Context) ([]source.Fault, error) { return nil, nil }
func (*connection) Close() error                                  { return nil }

func (*connection) Derive(context.Context, *source.Table, *row.Batch) error { return nil }

func (*connection) ParsePosition(text string) (source.Position, error) {
	n, err := strconv.Atoi(text)
	return position(n), err
}

func (c *connection) Capture(ctx context.Context, id source.TableID) error {
	return c.call(ctx, "capture", id.Name)
}

func (c *connection) Head(ctx context.Context) (source.Position, error) {
	if err := c.call(ctx, "head", ""); err != nil {
		return nil, err
	}
	return c.head(), nil
}

func (c *connection) Now(ctx context.Context) (time.Time, error) {
	err := c.call(ctx, "clock", "")
	return c.now.Add(c.lead), err
}

func (c *connection) Start(ctx context.Context) (_ source.Position, err error) {
	c.started, err = c.Head(ctx)
	return c.started, err
}

func (c *connection) AwaitVisible(ctx context.Context) error {
	logged := c.head()
	if err := c.call(ctx, "await", ""); err != nil {
		return err
	}
	c.visible = max(c.visible, logged)
	return nil
}

func (c *connection) List(ctx context.Context) (ids []source.TableID, _ error) {
	if err := c.call(ctx, "tables", ""); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.log[c.visible].tables)) {
		if c.table(name, c.visible).columns != nil {
			ids = append(ids, tableID(name))
		}
	}
	return ids, nil
}

func (c *connection) Describe(ctx context.Context, id source.TableID) (*source.Table, error) {
	if err := c.call(ctx, "describe", id.Name); err != nil {
		return nil, err
	}
	if columns := c.table(id.Name, c.visible).columns; columns != nil {
		return define(id.Name, columns), nil
	}
	return nil, source.ErrNoTable
}

func (c *connection) NextChunk(ctx context.Context, definition *source.Table, after source.Bound, _ int64) (source.Range, error) {
	keys := source.Range{After: after}
	if through := bound(after, -1) + keyCount/2; through < keyCount-1 {
		keys.Through = source.Bound(strconv.FormatInt(through, 10))
	}
	return keys, c.call(ctx, "plan", definition.ID.Name)
}

func bound(b source.Bound, absent int64) int64 {
	if n, err := strconv.ParseInt(string(b), 10, 64); err == nil {
		return n
	}
	return absent
}

func (c *connection) ReadChunk(ctx context.Context, definition *source.Table, keys source.Range, emit func(*row.Batch) error) error {
	return c.read(ctx, definition, string(keys.After), emit, func(key int64) bool {
		return key > bound(keys.After, -1) && key <= bound(keys.Through, keyCount)
	})
}

func (c *connection) ReadRows(ctx context.Context, definition *source.Table, keys *row.Batch, emit func(*row.Batch) error) error {
	return c.read(ctx, definition, "keys", emit, func(key int64) bool { return slices.Contains(keys.Columns[0].Ints, key) })
}

func (c *connection) read(ctx context.Context, definition *source.Table, what string, emit func(*row.Batch) error, wanted func(int64) bool) error {
	if err := c.call(ctx, "select", definition.ID.Name+" "+what); err != nil {
		return err
	}
	t, batch := c.table(definition.ID.Name, c.visible), row.NewBatch(row.Types(definition.Fields))
	if !fits(definition, t.columns) {
		return errors.New("the table has other columns now")
	}
	for _, key := range t.keys() {
		if wanted(key) {
			appendRow(batch, row.Insert, t.rows[key], nil)
		}
	}
	if batch.Len() == 0 {
		return nil
	}
	return emit(batch)
}

// Stream takes its start as acknowledged, as a Postgres slot may.
func (c *connection) Stream(ctx context.Context, from source.Position) (source.Stream, error) {
	if err := c.call(ctx, "stream", from.String()); err != nil {
		return nil, err
	}
	if !from.Covers(c.forgotten) {
		return nil, source.ErrPositionLost
	}
	s := &stream{connection: c, at: from.(position), watched: map[string]watch{}}
	s.Acknowledge(from)
	return s, nil
}
