package paimon

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

var errBadLevels = errors.New("a page's levels do not describe arrays")

// arrayState is what a columnReader needs for a list. Arrays are packed ahead of being asked
// for, because other writers let one run on into the next page, so that a page's rows are unknown.
type arrayState struct {
	// Definition levels below slotLevel have no element, and those below valueLevel a NULL one.
	// They depend on which of the list and its elements are optional.
	slotLevel, valueLevel byte
	// unread counts the row group's levels that are not packed yet.
	unread int64
	// repeats goes with columnReader.levels, and has a 0 where an array starts.
	repeats []byte
	// The last columnReader.rows entries of packed are still to be read.
	packed, elements row.Vector
}

// findElements returns the leaf of a list in Parquet's standard form of three levels, or nil.
func findElements(list *parquet.Column, t row.Type) (*parquet.Column, *arrayState) {
	if list.Repeated() || len(list.Columns()) != 1 {
		return nil, nil
	}
	slots := list.Columns()[0]
	if !slots.Repeated() || len(slots.Columns()) != 1 {
		return nil, nil
	}
	leaf := slots.Columns()[0]
	return leaf, &arrayState{
		slotLevel: byte(slots.MaxDefinitionLevel()), valueLevel: byte(leaf.MaxDefinitionLevel()),
		packed: row.Vector{Type: t}, elements: row.Vector{Type: t.Element()},
	}
}

// packArrays makes about a page's worth of rows ready.
func (c *columnReader) packArrays() error {
	a := c.arrays
	if a.unread <= 0 {
		return io.ErrUnexpectedEOF
	}
	a.packed.Truncate(0)
	longest := 0
	for a.unread > 0 && rowBytes*a.packed.Len()+len(a.packed.Data) < maxPageBytes {
		before := len(a.packed.Data)
		if err := c.packArray(); err != nil {
			return err
		}
		longest = max(longest, len(a.packed.Data)-before)
	}
	c.rows, c.longest = a.packed.Len(), longest
	return nil
}

func (c *columnReader) packArray() error {
	a := c.arrays
	if err := c.fillLevels(); err != nil {
		return err
	}
	if a.repeats[0] != 0 {
		return errBadLevels
	}
	if level := c.levels[0]; level < a.slotLevel {
		if level == a.slotLevel-1 {
			a.packed.EndBytes()
		} else {
			a.packed.AppendAbsent(row.Null)
		}
		c.dropLevels(1)
		return nil
	}
	a.elements.Truncate(0)
	for {
		n := 1 + bytes.IndexByte(a.repeats[1:], 0)
		if n == 0 {
			n = len(a.repeats)
		}
		if err := c.readElements(n); err != nil {
			return err
		}
		if a.unread == 0 {
			break
		}
		if err := c.fillLevels(); err != nil {
			return err
		}
		if a.repeats[0] == 0 {
			break
		}
	}
	a.packed.AppendArray(&a.elements)
	return nil
}

// fillLevels moves on to a page that has levels left.
func (c *columnReader) fillLevels() error {
	for a := c.arrays; len(c.levels) == 0; {
		values, err := c.nextPage()
		if err != nil {
			return err
		}
		if a.repeats = c.page.RepetitionLevels(); len(a.repeats) != values || len(c.levels) != values || int64(values) > a.unread {
			return errBadLevels
		}
	}
	return nil
}

func (c *columnReader) dropLevels(n int) {
	c.levels, c.arrays.repeats = c.levels[n:], c.arrays.repeats[n:]
	c.arrays.unread -= int64(n)
}

// readElements adds the page's next n entries to the array being read.
func (c *columnReader) readElements(n int) error {
	a, run := c.arrays, 0
	for _, level := range c.levels[:n] {
		switch level {
		case a.valueLevel:
			run++
		case a.slotLevel:
			c.readValues(&a.elements, run)
			a.elements.AppendAbsent(row.Null)
			run = 0
		default:
			return errBadLevels
		}
	}
	c.readValues(&a.elements, run)
	c.dropLevels(n)
	// A vector's offsets would wrap around at about twice this size.
	if rowBytes*a.elements.Len()+len(a.elements.Data) > maxValueBytes {
		return fmt.Errorf("an array of %d elements is too large", a.elements.Len())
	}
	return nil
}

// readArrays appends the n packed rows before the last c.rows.
func (c *columnReader) readArrays(into *row.Vector, n int) {
	end := c.arrays.packed.Len() - c.rows
	into.AppendRange(&c.arrays.packed, end-n, end)
}
