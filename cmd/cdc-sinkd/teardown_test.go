package main

import (
	"path"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// pipelineWithoutServer is for verbs that must finish before they connect.
func pipelineWithoutServer(t *testing.T, sourceKeys, warehouse string) string {
	t.Helper()
	return writePipeline(t, "source: {hostname: db.invalid, username: cdc, password: '', "+sourceKeys+"}\n"+
		"sink: {type: paimon, catalog.properties.warehouse: "+warehouse+"}\npipeline: {name: shop}\n")
}

func TestTeardownOnMySQLHasNothingToRemove(t *testing.T) {
	got := invoke(t, "teardown", pipelineWithoutServer(t, "type: mysql, tables: shop.orders", t.TempDir()))
	if got.code != exitDone || !strings.Contains(got.stdout, "nothing to remove") {
		t.Errorf("got %+v", got)
	}
}

func TestTeardownIsRefusedWhileTheDaemonRuns(t *testing.T) {
	warehouse := t.TempDir()
	unlock, err := storage.NewLocal(warehouse).Lock(path.Join(checkpoint.Folder("shop"), "lock"))
	must(t, err)
	defer unlock()
	got := invoke(t, "teardown", pipelineWithoutServer(t, "type: postgres, tables: shop.public.orders, slot.name: shop", warehouse))
	if got.code != exitFailed || got.stdout != "" || !strings.Contains(got.stderr, "stop it first") {
		t.Errorf("got %+v", got)
	}
}
