package paimon

import (
	"fmt"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// The definition levels of the lists that we write, where both list and element are optional.
const (
	nullArrayLevel = iota
	emptyArrayLevel
	nullElementLevel
	elementLevel
)

// writeArrays takes all of v. A page ends only between rows, so it grows to hold a huge array.
func (c *columnWriter) writeArrays(v *row.Vector) error {
	for i := 0; i < v.Len(); {
		c.elements.Truncate(0)
		for ; i < v.Len() && c.fillingBytes() < c.pageBytes; i++ {
			c.unpackArray(v, i)
		}
		if c.fillingBytes() > maxValueBytes {
			return fmt.Errorf("an array of %d bytes is too large for Parquet", len(v.Bytes(i-1)))
		}
		if err := c.measure(&c.elements); err != nil {
			return err
		}
		if err := c.appendValues(&c.elements, 0, c.elements.Len()); err != nil {
			return err
		}
		if err := c.finishFullPage(); err != nil {
			return err
		}
	}
	return nil
}

// unpackArray adds the levels of entry i to the page, and its elements to c.elements.
func (c *columnWriter) unpackArray(v *row.Vector, i int) {
	page, start, startBytes := c.page, c.elements.Len(), len(c.elements.Data)
	page.rows++
	page.repeats = append(page.repeats, 0)
	if v.States[i] != row.Present || len(v.Bytes(i)) == 0 {
		level := byte(emptyArrayLevel)
		if v.States[i] != row.Present {
			level = nullArrayLevel
		}
		page.levels = append(page.levels, level)
		// Parquet counts every level without a value as a null.
		page.nulls++
		c.chunk.nulls++
		return
	}
	v.UnpackArray(i, &c.elements)
	states := c.elements.States[start:]
	page.dataBytes += rowBytes*len(states) + len(c.elements.Data) - startBytes
	for range states[1:] {
		page.repeats = append(page.repeats, 1)
	}
	for _, state := range states {
		if state == row.Present {
			page.levels = append(page.levels, elementLevel)
		} else {
			page.levels = append(page.levels, nullElementLevel)
			page.nulls++
		}
	}
}
