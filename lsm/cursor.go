package lsm

import (
	"context"
	"errors"
	"io"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// groupFilter says whether to read a row group, given the bounds of its first key column.
type groupFilter func(bounds *row.Batch) bool

// cursor walks one run, with one file open at a time.
type cursor struct {
	unopened []paimon.DataFile
	// mayHold is nil to read everything.
	mayHold groupFilter
	reader  *paimon.DataReader
	batch   *row.Batch
	at      row.Ref
	prefix  uint64
}

// refill moves to the first row of the run's next batch, and reports whether there is one.
func (c *cursor) refill(ctx context.Context, files *Files) (bool, error) {
	for {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if c.reader == nil {
			if len(c.unopened) == 0 {
				return false, nil
			}
			reader, err := files.open(ctx, c.unopened[0])
			if err != nil {
				return false, unreadable(err)
			}
			if c.mayHold != nil {
				reader.KeepGroups(c.mayHold)
			}
			c.reader, c.unopened = reader, c.unopened[1:]
		}
		err := c.reader.Read(c.batch)
		if err == nil {
			c.at.Row = 0
			return true, nil
		}
		if !errors.Is(err, io.EOF) {
			return false, unreadable(err)
		}
		c.close()
	}
}

func (c *cursor) close() {
	if c.reader != nil {
		_ = c.reader.Close() // nothing was written
		c.reader = nil
	}
}
