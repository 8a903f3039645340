package mysql

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// action is what a foreign key does to a child row.
type action uint8

const (
	leavesRow action = iota
	followsParent
	clearsColumns
)

type foreignKey struct {
	columns, referenced []string
	parent              source.TableID
	onDelete, onUpdate  action
}

func parseForeignKeys(create tokens, namespace string) (keys []foreignKey) {
	for create.skipPast("FOREIGN", "KEY") {
		key := foreignKey{columns: create.list()}
		create.accept("REFERENCES")
		key.parent = source.TableID{Namespace: namespace, Name: create.next().text}
		if create.accept(".") {
			key.parent = source.TableID{Namespace: key.parent.Name, Name: create.next().text}
		}
		key.referenced = create.list()
		key.onDelete = parseAction(&create, "DELETE")
		key.onUpdate = parseAction(&create, "UPDATE")
		keys = append(keys, key)
	}
	return keys
}

func parseAction(rest *tokens, event string) action {
	switch {
	case !rest.accept("ON", event), rest.accept("RESTRICT"), rest.accept("NO", "ACTION"):
		return leavesRow
	case rest.accept("SET", "NULL"), rest.accept("SET", "DEFAULT"):
		return clearsColumns
	default:
		rest.next()
		return followsParent
	}
}

// cascadeSearch follows foreign keys upwards, as far as a change can travel down again.
type cascadeSearch struct {
	conn   *client.Conn
	tables map[source.TableID]printedTable
	seen   map[cascadeStep]bool
	found  []codec.Cascade
}

type cascadeStep struct {
	child              source.TableID
	key                int
	onDelete, onUpdate bool
}

func findCascades(conn *client.Conn, id source.TableID, printed printedTable) ([]codec.Cascade, error) {
	search := cascadeSearch{conn: conn, tables: map[source.TableID]printedTable{id: printed}, seen: map[cascadeStep]bool{}}
	err := search.climb(id, true, func(string) bool { return true })
	return search.found, err
}

// climb looks for what deletes the child's rows, if that matters, or changes columns that matter.
func (c *cascadeSearch) climb(child source.TableID, deleteMatters bool, columnMatters func(string) bool) error {
	for i, key := range parseForeignKeys(c.tables[child].create, child.Namespace) {
		changeMatters := slices.ContainsFunc(key.columns, columnMatters)
		step := cascadeStep{
			child: child, key: i,
			onDelete: key.onDelete == followsParent && deleteMatters || key.onDelete == clearsColumns && changeMatters,
			onUpdate: key.onUpdate != leavesRow && changeMatters,
		}
		if !step.onDelete && !step.onUpdate || c.seen[step] {
			continue
		}
		c.seen[step] = true
		places, err := c.referencedPlaces(key)
		if err != nil {
			return err
		}
		c.found = append(c.found, codec.Cascade{Parent: key.parent, Columns: places, OnDelete: step.onDelete, OnUpdate: step.onUpdate})
		err = c.climb(key.parent, step.onDelete, func(column string) bool {
			return step.onUpdate && slices.ContainsFunc(key.referenced, func(name string) bool { return strings.EqualFold(name, column) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// referencedPlaces returns nil if the parent is missing or hidden from the account.
func (c *cascadeSearch) referencedPlaces(key foreignKey) (places []int, err error) {
	parent, known := c.tables[key.parent]
	if !known {
		if parent, err = showTable(c.conn, key.parent); err != nil && !isDenied(err) && !isMissing(err) {
			return nil, err
		}
		c.tables[key.parent] = parent
	}
	for _, name := range key.referenced {
		places = append(places, parent.place(name))
	}
	if slices.Contains(places, -1) {
		return nil, nil
	}
	return places, nil
}
