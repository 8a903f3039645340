package wal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// snapshot says which transactions reads see. Ids are cut to the 32 bits that the log has.
type snapshot struct {
	text string
	// next is the first id that is not seen, and running has the earlier ones that are not either.
	next    uint32
	running []uint32
}

// parseSnapshot reads the server's form, "xmin:xmax:xip,xip".
func parseSnapshot(text string) (*snapshot, error) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 {
		return nil, fmt.Errorf("malformed snapshot %q", text)
	}
	var ids []uint32
	for part := range strings.SplitSeq(strings.TrimSuffix(parts[1]+","+parts[2], ","), ",") {
		id, err := strconv.ParseUint(part, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("malformed snapshot %q", text)
		}
		ids = append(ids, uint32(id))
	}
	return &snapshot{text: text, next: ids[0], running: ids[1:]}, nil
}

// sees holds for a committed transaction whose id is within 2^31 of the snapshot's.
func (s *snapshot) sees(xid uint32) bool {
	return int32(xid-s.next) < 0 && !slices.Contains(s.running, xid)
}

// takeSnapshot also reports whether no transaction that writes is under way.
func (l *Log) takeSnapshot(ctx context.Context) (seen *snapshot, quiet bool, err error) {
	var text string
	// age counts from the next id to be given out.
	const query = `SELECT s::text, age(pg_snapshot_xmin(s)::xid) = 0 FROM pg_current_snapshot() s`
	err = l.options.Pool.DoBriefly(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query).Scan(&text, &quiet)
	})
	if err != nil {
		return nil, false, fmt.Errorf("ask which transactions are visible: %w", err)
	}
	seen, err = parseSnapshot(text)
	return seen, quiet, err
}
