package postgres

import (
	"context"
	"fmt"
)

// member is one reason why a table is in the publication.
type member struct {
	table uint32
	// since tells this reason from an earlier one of its kind.
	since            string
	narrowed, listed bool
}

func (m *member) targets() []any { return []any{&m.table, &m.since, &m.narrowed, &m.listed} }

const (
	selectMembers14 = `SELECT prrelid, (oid, xmin)::text, false, true FROM pg_publication_rel WHERE prpubid = $1 AND prrelid = ANY ($2)`

	// A table's dependency on its schema is rewritten when it moves, so a round trip shows.
	selectMembers = `SELECT prrelid, (oid, xmin)::text, prqual IS NOT NULL OR prattrs IS NOT NULL, true
		FROM pg_publication_rel WHERE prpubid = $1 AND prrelid = ANY ($2)
		UNION ALL
		SELECT d.objid, (p.oid, d.xmin)::text, false, false FROM pg_publication_namespace p
		JOIN pg_depend d ON d.refclassid = 'pg_namespace'::regclass AND d.refobjid = p.pnnspid AND d.classid = 'pg_class'::regclass
		WHERE p.pnpubid = $1 AND d.objid = ANY ($2)
		ORDER BY 1, 2`
)

// readMemberships finds out which of the catalog's tables are published, and how.
func (s *Source) readMemberships(ctx context.Context, q querier, c *catalog) error {
	query := selectMembers
	if s.server.Version < version15 {
		query = selectMembers14
	}
	members, err := collect(ctx, q, (*member).targets, query, c.publication.oid, c.relationOIDs())
	if err != nil {
		return err
	}
	byTable := map[uint32][]*member{}
	for _, m := range members {
		byTable[m.table] = append(byTable[m.table], m)
	}
	for _, t := range c.tables {
		if !c.publication.allTables && byTable[t.oid] == nil {
			continue
		}
		stay := fmt.Sprintln(t.oid, c.publication.oid, c.publication.version)
		for _, m := range byTable[t.oid] {
			stay += m.since
			t.narrowed, t.listed = t.narrowed || m.narrowed, t.listed || m.listed
		}
		t.membership = digest([]byte(stay))
	}
	return nil
}
