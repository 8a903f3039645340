package codec

import (
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Cascades has the foreign keys by which a logged change to an ancestor alters a table's rows
// without a log entry. Column names are compared without case.
type Cascades struct {
	// Keys has the table's own and its ancestors'. One through which no change can reach the table does no harm.
	Keys []ForeignKey `json:"keys,omitempty"`
	// Ancestors has each key's parent once, the table itself too if it is one.
	Ancestors []Ancestor `json:"ancestors,omitempty"`
}

// ForeignKey leads from a parent's Referenced columns to a child's Columns.
type ForeignKey struct {
	Name       string         `json:"name"`
	Child      source.TableID `json:"child"`
	Columns    []string       `json:"columns"`
	Parent     source.TableID `json:"parent"`
	Referenced []string       `json:"referenced"`
	OnDelete   Action         `json:"onDelete,omitempty"`
	OnUpdate   Action         `json:"onUpdate,omitempty"`
}

// Action is what a foreign key does to a child row.
type Action string

// The actions.
const (
	LeavesRow     Action = ""
	FollowsParent Action = "cascade"
	ClearsColumns Action = "set null"
)

// Ancestor is the shape of a parent's row images. It has no types, since a referenced value is
// stored as the child's column stores it.
type Ancestor struct {
	ID source.TableID `json:"id"`
	// Columns has the names in the order of a row image. It is empty if the table is missing or
	// hidden from the account.
	Columns []string `json:"columns,omitempty"`
	// Versioned is for MariaDB's system versioning, which logs a delete as an update.
	Versioned bool `json:"versioned,omitempty"`
}

// Ancestor returns the zero value for a table that is none.
func (c Cascades) Ancestor(id source.TableID) Ancestor {
	if i := slices.IndexFunc(c.Ancestors, func(a Ancestor) bool { return a.ID == id }); i >= 0 {
		return c.Ancestors[i]
	}
	return Ancestor{}
}

// PlaceOf returns -1 for a name that is not among the columns.
func PlaceOf(columns []string, name string) int {
	if exact := slices.Index(columns, name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
}
