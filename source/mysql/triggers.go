package mysql

import (
	"context"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// isTriggerless reports true only if the account sees every trigger, and the table has none.
func (s *Source) isTriggerless(ctx context.Context, conn *client.Conn, id source.TableID) (bool, error) {
	if granted, err := s.mayListTriggers(conn); err != nil || !granted {
		return false, err
	}
	// A session keeps the global privileges that it began with, so an older one might see no trigger at all.
	fresh, err := s.pool.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer fresh.Abort()
	triggerless := false
	err = fresh.Do(ctx, func(conn *client.Conn) error {
		triggers, err := query(conn, "SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?", id.Namespace, id.Name)
		triggerless = err == nil && len(triggers) == 0
		return err
	})
	return triggerless, err
}

func (s *Source) mayListTriggers(conn *client.Conn) (bool, error) {
	grants, err := session.Query(conn, `SELECT 1 FROM information_schema.user_privileges
		WHERE privilege_type = 'TRIGGER' AND CAST(REPLACE(grantee, '''', '') AS BINARY) = CAST(CURRENT_USER() AS BINARY)`)
	if err != nil || len(grants) == 0 {
		return false, err
	}
	exceptions, err := session.Query(conn, "SHOW GLOBAL VARIABLES WHERE variable_name = 'partial_revokes' AND value = 'ON'")
	return len(exceptions) == 0, err
}
