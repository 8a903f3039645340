package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// comparison is one attempt at one table, under one layout.
type comparison struct {
	*Verifier
	// repair is nil if differences are only reported.
	repair *repairer
	report Table
	shape  *shape
}

func (c *comparison) run(ctx context.Context) error {
	first, err := c.look(ctx)
	if err != nil {
		return err
	}
	c.shape = newShape(first.Plan.Layout)
	if same, err := c.compareDefinitions(ctx); err != nil || !same {
		return err
	}
	err = c.compareRows(ctx)
	if err != nil && ctx.Err() == nil && !errors.As(err, new(setAside)) {
		// A read fails if DDL gets in first.
		if differing, describeErr := c.differingColumns(ctx); describeErr == nil && len(differing) > 0 {
			return errMoved
		}
	}
	switch {
	case c.report.DifferingRows > 0:
		c.report.Result = Differs
	case c.report.UnverifiedRows > 0:
		c.report.Result = Unverified
	default:
		c.report.Result = Equal
	}
	return err
}

func (c *comparison) compareRows(ctx context.Context) error {
	var group []*suspect
	var groupBytes int64
	flush := func() error {
		defer func() { group, groupBytes = nil, 0 }()
		return c.judge(ctx, group)
	}
	err := c.survey(ctx, func(key []byte) error {
		group = append(group, &suspect{key: string(key)})
		if groupBytes += c.shape.suspectBytes(key); len(group) < maxGroup && groupBytes < c.options.MemoryBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// compareDefinitions reports whether the source has the recorded columns. If not, it settles
// the result: they differ only if the log, up to now, does not explain it.
func (c *comparison) compareDefinitions(ctx context.Context) (same bool, err error) {
	differing, err := c.differingColumns(ctx)
	if err != nil || len(differing) == 0 {
		return err == nil, err
	}
	head, err := c.options.Source.Head(ctx)
	if err != nil {
		return false, err
	}
	latest, err := c.catchUp(ctx, head)
	if err != nil {
		return false, err
	}
	if !latest.position.Covers(head) {
		if err := c.peek(ctx, latest, head, func(*row.Batch) error { return nil }); err != nil {
			return false, err
		}
	}
	c.report.Result, c.report.Reason = Differs, "its columns have changed without a trace in the log; copy it again with `cdc-sinkd resync`"
	c.report.Differences = append(c.report.Differences, Difference{Kind: Columns, Key: []KeyPart{}, Columns: differing})
	return false, nil
}

// differingColumns names those that the source's definition and the recorded one do not have alike.
func (c *comparison) differingColumns(ctx context.Context) (names []string, err error) {
	recorded := c.shape.Table
	present, err := c.options.Source.Describe(ctx, recorded.ID)
	switch {
	case errors.Is(err, source.ErrNoTable):
		present = &source.Table{}
	case errors.Is(err, source.ErrUnavailable) || ctx.Err() != nil:
		return nil, errors.Join(err, ctx.Err())
	case err != nil:
		return nil, setAside{Parked, fmt.Sprintf("the source's table cannot be mirrored: %v", err)}
	}
	for _, tables := range [][2]*source.Table{{present, recorded}, {recorded, present}} {
		one, other := tables[0], tables[1]
		for f, field := range one.Fields {
			alike := slices.IndexFunc(other.Fields, func(its row.Field) bool { return its.Name == field.Name && its.Type == field.Type })
			if (alike < 0 || slices.Index(one.Key, f) != slices.Index(other.Key, alike)) && !slices.Contains(names, field.Name) {
				names = append(names, field.Name)
			}
		}
	}
	return names, nil
}
