package codec

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const nativeVersion = 1

// Encode gives the form that source.Table holds.
func (n Native) Encode() (json.RawMessage, error) {
	n.Version = nativeVersion
	return json.Marshal(n)
}

// Parse reads what Encode wrote, and makes sure that it fits the table's fields.
func Parse(table *source.Table) (*Native, error) {
	var native Native
	err := json.Unmarshal(table.Native, &native)
	if native.Version != nativeVersion && (err == nil || native.Version != 0) {
		return nil, fmt.Errorf("the stored definition of %s has version %d, and this build reads version %d; run the release that wrote it, or a later one",
			table.ID, native.Version, nativeVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored definition of %s is unreadable: %w; resync the table", table.ID, err)
	}
	if !native.fits(table) {
		return nil, fmt.Errorf("the stored definition of %s contradicts its fields; resync the table", table.ID)
	}
	return &native, nil
}

func (n *Native) fits(table *source.Table) bool {
	outside := func(i int) bool { return i < 0 || i >= len(table.Fields) }
	return !slices.ContainsFunc(table.Key, outside) &&
		slices.EqualFunc(n.Columns, table.Fields, func(column Column, field row.Field) bool {
			return column.Type() == field.Type && !slices.ContainsFunc(column.Inputs, outside)
		})
}
