package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A reusedShop is a server that tests use one after the other. It starts when the first needs it.
type reusedShop struct {
	flavor testbed.Flavor
	server *testbed.Server
}

// emptied returns the server with a new database shop, and nothing else of earlier tests.
func (s *reusedShop) emptied(t *testing.T) *testbed.Server {
	t.Helper()
	if s.server == nil {
		server, err := testbed.Launch(s.flavor)
		testbed.Must(t, err)
		s.server = server
	}
	t.Cleanup(func() {
		if t.Failed() { // it may have left a prepared transaction that would block the next
			s.close(t)
		}
	})
	emptyShop(t, s.server)
	return s.server
}

func (s *reusedShop) close(t *testing.T) {
	if s.server != nil {
		if err := s.server.Close(); err != nil {
			t.Error(err)
		}
		s.server = nil
	}
}

func emptyShop(t *testing.T, source *testbed.Server) {
	t.Helper()
	if source.Flavor.IsPostgres() { // the slot goes with its database
		source.ExecIn(t, "postgres", "DROP DATABASE shop WITH (FORCE); CREATE DATABASE shop OWNER "+testbed.User)
		return
	}
	source.Exec(t, "SET foreign_key_checks = 0; DROP DATABASE IF EXISTS shop; DROP DATABASE IF EXISTS other; CREATE DATABASE shop;")
}

// assertConverged checks every table of the source and of the status. Each is streaming and equal,
// or dropped, or else in parks with a word of its reason.
func (m *mirror) assertConverged(status testbed.Status, parks map[string]string, assertEqual func(table, sink string)) {
	m.t.Helper()
	tables, err := m.source.Tables(m.database)
	m.must(err)
	for _, table := range tables {
		got := status.Table(m.database + "." + table)
		if word, parked := parks[table]; parked {
			m.assertParked(table, regexp.QuoteMeta(word))
			continue
		}
		if got.State != "streaming" || got.Copies < 1 {
			m.t.Fatalf("want %s streaming after a copy, but it is %+v", table, got)
		}
		assertEqual(table, strings.TrimPrefix(got.Sink, m.database+"."))
	}
	for _, got := range status.Tables {
		if !slices.Contains(tables, strings.TrimPrefix(got.Source, m.database+".")) && got.State != "dropped" {
			m.t.Fatalf("the source has no table %s, but it is %+v", got.Source, got)
		}
	}
}

// assertHoldsOnly checks that neither the status nor the warehouse has any other table.
func (m *mirror) assertHoldsOnly(tables ...string) {
	m.t.Helper()
	var listed, stored []string
	for _, got := range m.status().Tables {
		listed = append(listed, strings.TrimPrefix(got.Source, m.database+"."))
	}
	folders, err := os.ReadDir(filepath.Join(m.Warehouse, m.database+".db"))
	m.must(err)
	for _, folder := range folders {
		stored = append(stored, folder.Name())
	}
	if want := slices.Sorted(slices.Values(tables)); !slices.Equal(listed, want) || !slices.Equal(stored, want) {
		m.t.Errorf("want only %q, but the status has %q and the warehouse %q", want, listed, stored)
	}
}

// assertJavaReads is a cheaper assertMirrors, with one reader.
func (m *mirror) assertJavaReads(table, sink string) {
	m.t.Helper()
	m.assertRows("Java", sink, testbed.Java(m.t).Read(m.t, m.Warehouse, m.database, sink), m.source.Expected(m.t, m.database, table))
}
