package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// The stream stands still while an eviction waits for a lock. So most rounds hardly wait, and
// only now and then one waits long enough for autovacuum to give way.
const (
	briefLockWait = 20 * time.Millisecond
	patientEvery  = 10
)

// unfitMembers lists the tables in our own publication that no longer match or have no usable
// identity. The catalog must hold every matching table.
func (c *catalog) unfitMembers(ctx context.Context, q querier) ([]*named, error) {
	if !c.publication.ours || !c.publication.owned {
		return nil, nil
	}
	fit := []uint32{}
	for _, t := range c.tables {
		if key := t.key(); key != nil && c.identityFault(t, key) == nil {
			fit = append(fit, t.oid)
		}
	}
	return collect(ctx, q, (*named).targets, `SELECT c.oid, n.nspname, c.relname FROM pg_publication_rel r
		JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE r.prpubid = $1 AND c.oid <> ALL ($2)`, c.publication.oid, fit)
}

// evict takes tables out of the publication, and leaves those that it cannot for the next round.
func (s *Source) evict(ctx context.Context, now *survey) error {
	in := &s.inspector
	if len(now.unfit) == 0 {
		in.evictionRounds = 0
		return nil
	}
	in.evictionRounds++
	patient := in.evictionRounds%patientEvery == 2
	var left, waitedFor []*named
	for _, t := range now.unfit {
		wait := briefLockWait
		if patient {
			wait = lockWait
		}
		switch err := s.unpublish(ctx, now.publication, t.id, wait); {
		case err == nil:
			s.logger.Info("took a table out of the publication, since it has no usable replica identity or does not match",
				"table", t.id.String())
		case ctx.Err() != nil || errors.Is(err, source.ErrUnavailable) && !isLocked(err):
			return err
		case patient:
			// The one long wait of this round is spent. Another table gets the next.
			patient, waitedFor = false, []*named{t}
			s.logger.Warn("a table must leave the publication but cannot yet; its updates may fail until then",
				"table", t.id.String(), "reason", tableError(t.id, err).Error())
		default:
			left = append(left, t)
		}
	}
	now.unfit = append(left, waitedFor...)
	return nil
}

func (s *Source) unpublish(ctx context.Context, from *publication, id source.TableID, wait time.Duration) error {
	return s.transact(ctx, readWrite, wait, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, from.alter()+" DROP TABLE ONLY "+quoteTable(id))
		return err
	})
}
