package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SchemaChanges says how mirrors follow their sources' DDL.
type SchemaChanges struct {
	// Lenient keeps dropped and renamed columns, and Stop parks a table at any change.
	Lenient, Stop bool
	// Skipped has the events that leave a mirror as it is, such as "drop.column".
	Skipped []string
}

const createTable = "create.table"

var (
	schemaEvents = []string{
		"add.column", "alter.column.type", "alter.table.comment", createTable, "drop.column", "drop.table", "rename.column", "truncate.table",
	}
	// A group has the events with its word in their names.
	schemaEventGroups = []string{"add", "alter", "create", "drop", "rename", "column", "table"}
)

// readSchemaChanges gathers the keys from three blocks. source and sink may be nil.
func readSchemaChanges(source, sink, pipeline *block) SchemaChanges {
	behavior := pipeline.take("schema.change.behavior").choice("lenient", []string{"evolve", "try_evolve", "lenient", "ignore", "exception"})
	if source != nil && !source.take("schema-change.enabled").boolean(true) {
		behavior = "ignore"
	}
	changes := SchemaChanges{Lenient: behavior == "lenient", Stop: behavior == "exception"}
	included, excluded := schemaEvents, []string(nil)
	if changes.Lenient {
		excluded = []string{"drop.table", "truncate.table"}
	}
	if sink != nil {
		if e := sink.take("include.schema.changes"); e != nil {
			// Flink CDC takes an empty list for the default.
			if listed := e.schemaEvents(); len(listed) > 0 {
				included = listed
			}
		}
		if e := sink.take("exclude.schema.changes"); e != nil {
			if excluded = e.schemaEvents(); slices.Contains(excluded, createTable) {
				e.reject("covers "+createTable+", without which nothing could be mirrored",
					"list the other events instead, or leave tables out with tables.exclude")
			}
		}
	}
	for _, event := range schemaEvents {
		if event != createTable && (behavior == "ignore" || !slices.Contains(included, event) || slices.Contains(excluded, event)) {
			changes.Skipped = append(changes.Skipped, event)
		}
	}
	return changes
}

// schemaEvents reads a list of events and groups.
func (e *entry) schemaEvents() (events []string) {
	if e.valueNode.Kind != yaml.SequenceNode {
		e.reject("is not a list", "write it in brackets, as in [drop.column, truncate.table]")
		return nil
	}
	for _, node := range e.valueNode.Content {
		item := *e
		if item.valueNode = node; node.Kind == yaml.AliasNode {
			item.valueNode = node.Alias
		}
		word := item.choice("", slices.Concat(schemaEvents, schemaEventGroups, []string{"all"}))
		for _, event := range schemaEvents {
			if word == "all" || word == event || slices.Contains(strings.Split(event, "."), word) {
				events = append(events, event)
			}
		}
	}
	return events
}
