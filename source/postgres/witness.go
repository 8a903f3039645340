package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/session"
)

// witnessRows bounds the search for a witness.
const witnessRows = 10_000

// readHorizon returns a transaction id below which all had ended at the snapshot.
func readHorizon(ctx context.Context, q querier) (horizon uint64, err error) {
	err = q.QueryRow(ctx, "SELECT pg_snapshot_xmin(pg_current_snapshot())::text::int8").Scan(&horizon)
	return horizon, err
}

// findWitness looks for a row that was written below a horizon. VACUUM FULL and CLUSTER keep a row's
// xmin, and neither TRUNCATE nor ALTER TABLE's rewrites do, so such a row proves that there was none
// of those since. nulls says for each of the columns whether that row has NULL in it.
func findWitness(ctx context.Context, q querier, r *relation, horizon uint64, columns []string) (nulls []bool, found bool, err error) {
	tests := make([]string, len(columns))
	for i, name := range columns {
		tests[i] = "num_nulls(t." + session.Quote(name) + ") = 1"
	}
	// Ages wrap around, so a horizon that is too old proves nothing.
	query := fmt.Sprintf(`SELECT nulls FROM (SELECT t.tableoid, t.xmin, ARRAY[%s]::bool[] FROM ONLY %s t LIMIT %d) t (holder, writer, nulls)
		WHERE holder = $1 AND age(writer) > age($2::int8::text::xid8::xid)
			AND pg_snapshot_xmax(pg_current_snapshot())::text::int8 - $2 < 1 << 30 LIMIT 1`,
		strings.Join(tests, ", "), quoteTable(r.id), witnessRows)
	err = q.QueryRow(ctx, query, pgx.QueryExecModeDescribeExec, r.oid, horizon).Scan(&nulls)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, false, nil
	}
	return nulls, err == nil, err
}
