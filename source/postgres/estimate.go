package postgres

import (
	"context"
	"fmt"
)

const sampleRows = 1000

const selectSize = `SELECT coalesce(sum(pg_table_size(oid)), 0)::bigint,
		coalesce(sum(pg_relation_size(oid)), 0)::float8 / current_setting('block_size')::int,
		coalesce(sum(reltuples::float8) FILTER (WHERE counted) / sum(relpages) FILTER (WHERE counted), 0)
	FROM pg_class, LATERAL (SELECT relpages > 1 AND reltuples > 0) c (counted) WHERE oid = ANY ($1)`

// estimate sizes a table from its files as they are now. How many rows a page holds comes from
// the statistics or, where nothing has gathered any yet, from the first rows.
func estimate(ctx context.Context, q querier, t *table) (rows, bytes int64, err error) {
	var pages, rowsPerPage float64
	if err := q.QueryRow(ctx, selectSize, t.oids()).Scan(&bytes, &pages, &rowsPerPage); err != nil {
		return 0, 0, err
	}
	if rowsPerPage == 0 {
		var sampledPages int64
		err := q.QueryRow(ctx, fmt.Sprintf(`SELECT count(*), count(DISTINCT (tableoid, (ctid::text::point)[0]))
			FROM (SELECT tableoid, ctid FROM %s LIMIT %d) sample`, t.sqlName(), sampleRows)).Scan(&rows, &sampledPages)
		if err != nil || rows < sampleRows {
			return rows, bytes, err
		}
		rowsPerPage = float64(rows) / float64(sampledPages)
	}
	return int64(pages * rowsPerPage), bytes, nil
}
