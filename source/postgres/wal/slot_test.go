package wal

import "testing"

func TestAdoptedSlotFollowsFailover(t *testing.T) {
	onEachServer(t, map[string]func(*fixture){"adopted": func(f *fixture) {
		made := f.exec("SELECT lsn FROM pg_create_logical_replication_slot('s', 'pgoutput')")
		f.follow()
		if now := f.exec("SELECT confirmed_flush_lsn FROM pg_replication_slots"); now != made {
			f.Errorf("the slot is at %s, not at %s where it was made", now, made)
		}
		if f.log.options.Pool.Server().Version >= failoverSince && f.exec("SELECT failover FROM pg_replication_slots") != "t" {
			f.Error("the slot is no failover slot")
		}
	}})
}
