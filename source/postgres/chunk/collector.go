package chunk

import (
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/codec"
)

// collector decodes rows into a batch, and emits it whenever it is full.
type collector struct {
	decoder *codec.Decoder
	batch   *row.Batch
	emit    func(*row.Batch) error
	// refused is the error of emit.
	refused error
}

// add takes a text for each column, which is nil for NULL.
func (c *collector) add(values [][]byte) error {
	for i, text := range values {
		column := &c.batch.Columns[i]
		if text == nil {
			column.AppendAbsent(row.Null)
		} else if err := c.decoder.Append(i, text, column); err != nil {
			return err
		}
	}
	c.batch.Ops = append(c.batch.Ops, row.Insert)
	if c.batch.Full() {
		return c.flush()
	}
	return nil
}

func (c *collector) flush() error {
	if c.batch.Len() > 0 {
		c.refused = c.emit(c.batch)
		c.batch.Reset()
	}
	return c.refused
}
