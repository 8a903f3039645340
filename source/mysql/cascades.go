package mysql

import (
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// cascadingKeys returns a table's foreign keys that have an action.
func cascadingKeys(child source.TableID, create tokens) (keys []codec.ForeignKey) {
	for create.skipPast("CONSTRAINT") {
		key := codec.ForeignKey{Name: create.next().text, Child: child}
		if !create.accept("FOREIGN", "KEY") {
			continue
		}
		key.Columns = create.list()
		create.accept("REFERENCES")
		key.Parent = source.TableID{Namespace: child.Namespace, Name: create.next().text}
		if create.accept(".") {
			key.Parent = source.TableID{Namespace: key.Parent.Name, Name: create.next().text}
		}
		key.Referenced = create.list()
		key.OnDelete = parseAction(&create, "DELETE")
		key.OnUpdate = parseAction(&create, "UPDATE")
		if key.OnDelete != codec.LeavesRow || key.OnUpdate != codec.LeavesRow {
			keys = append(keys, key)
		}
	}
	return keys
}

func parseAction(rest *tokens, event string) codec.Action {
	switch {
	case !rest.accept("ON", event), rest.accept("RESTRICT"), rest.accept("NO", "ACTION"):
		return codec.LeavesRow
	case rest.accept("SET", "NULL"), rest.accept("SET", "DEFAULT"):
		return codec.ClearsColumns
	default:
		rest.next()
		return codec.FollowsParent
	}
}

// findCascades follows foreign keys upwards for as long as they have actions.
func findCascades(conn *client.Conn, id source.TableID, printed printedTable) (codec.Cascades, error) {
	found := codec.Cascades{Keys: cascadingKeys(id, printed.create)}
	for i := 0; i < len(found.Keys); i++ {
		ancestor := codec.Ancestor{ID: found.Keys[i].Parent}
		if slices.ContainsFunc(found.Ancestors, func(a codec.Ancestor) bool { return a.ID == ancestor.ID }) {
			continue
		}
		parent := printed
		if ancestor.ID != id {
			var err error
			if parent, err = showTable(conn, ancestor.ID); err != nil && !isDenied(err) && !isMissing(err) {
				return codec.Cascades{}, err
			}
			found.Keys = append(found.Keys, cascadingKeys(ancestor.ID, parent.create)...)
		}
		for _, column := range parent.columns {
			ancestor.Columns = append(ancestor.Columns, column["Field"])
		}
		ancestor.Versioned = parent.create.contains("WITH", "SYSTEM", "VERSIONING")
		found.Ancestors = append(found.Ancestors, ancestor)
	}
	return found, nil
}

// checkMovingAncestors refuses a table whose key follows a hidden ancestor, each update of which would cost a copy.
func (s *Source) checkMovingAncestors(conn *client.Conn, table *source.Table, lineage codec.Cascades) error {
	isHidden := func(a codec.Ancestor) bool { return len(a.Columns) == 0 }
	if len(table.Key) == 0 || !slices.ContainsFunc(lineage.Ancestors, isHidden) {
		return nil
	}
	definition, err := codec.Parse(table)
	if err != nil {
		return err
	}
	for _, reach := range definition.Reaches() {
		if !reach.Moves || !isHidden(lineage.Ancestor(reach.Ancestor)) {
			continue
		}
		if _, err := showTable(conn, reach.Ancestor); isDenied(err) {
			return fmt.Errorf("updates of %s cascade into the key of %s, but %w", reach.Ancestor, table.ID, s.deniedError(conn, reach.Ancestor))
		} else if err != nil && !isMissing(err) {
			return err
		}
	}
	return nil
}
