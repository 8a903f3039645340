package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	isUserSchema = `n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

	selectTables = `SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND ` + isUserSchema
)

// named is a relation and its present name.
type named struct {
	oid uint32
	id  source.TableID
}

func (n *named) targets() []any { return []any{&n.oid, &n.id.Namespace, &n.id.Name} }

// Schemas names the database's schemas in order, but for the server's own.
func (s *Source) Schemas(ctx context.Context) (names []string, err error) {
	err = s.pool.DoBriefly(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT ARRAY(SELECT n.nspname::text FROM pg_namespace n WHERE "+isUserSchema+" ORDER BY n.nspname)").Scan(&names)
	})
	return names, err
}

// List names the matching tables in order. A partitioned table stands for its partitions.
func (s *Source) List(ctx context.Context) (ids []source.TableID, err error) {
	var tables []*named
	err = s.pool.DoBriefly(ctx, func(conn *pgx.Conn) error {
		tables, err = s.listTables(ctx, conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		ids = append(ids, table.id)
	}
	s.inspector.listed.CompareAndSwap(nil, &tables)
	return ids, nil
}

func (s *Source) listTables(ctx context.Context, q querier) ([]*named, error) {
	tables, err := collect(ctx, q, (*named).targets, selectTables+" ORDER BY n.nspname, c.relname")
	return slices.DeleteFunc(tables, func(table *named) bool { return !s.matches(table.id) }), err
}

func oidsOf(tables []*named) []uint32 {
	oids := make([]uint32, len(tables))
	for i, table := range tables {
		oids[i] = table.oid
	}
	return oids
}
