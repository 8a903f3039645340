package mysql

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

const isBaseTable = "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"

func isSystemDatabase(name string) bool {
	return name == "mysql" || name == "sys" || name == "information_schema" || name == "performance_schema"
}

// Databases names the server's databases in order, but for its own.
func (s *Source) Databases(ctx context.Context) (names []string, err error) {
	err = s.pool.Do(ctx, func(conn *client.Conn) error {
		names, err = listDatabases(conn)
		return err
	})
	return names, err
}

func listDatabases(conn *client.Conn) (names []string, err error) {
	databases, err := session.Query(conn, "SELECT schema_name FROM information_schema.schemata")
	for _, database := range databases {
		if !isSystemDatabase(database[0]) {
			names = append(names, database[0])
		}
	}
	slices.Sort(names)
	return names, err
}

// List names the matching base tables that the account can see, in order.
func (s *Source) List(ctx context.Context) (ids []source.TableID, err error) {
	err = s.pool.Do(ctx, func(conn *client.Conn) error {
		ids, err = s.listTables(conn)
		return err
	})
	return ids, err
}

func (s *Source) listTables(conn *client.Conn) (ids []source.TableID, err error) {
	tables, err := session.Query(conn, "SELECT table_schema, table_name FROM information_schema.tables WHERE "+isBaseTable)
	for _, table := range tables {
		if id := (source.TableID{Namespace: table[0], Name: table[1]}); s.matches(id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b source.TableID) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return ids, err
}
