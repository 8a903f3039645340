package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A sqlCase is a file of testdata/cases. docs/contributing.md has the format.
type sqlCase struct {
	name        string
	flavors     []string
	serverFlags []string
	blocks      []block
}

// A block is what runs on the source between two runs of the daemon.
type block struct {
	sql    string
	parks  map[string]string // table, and a word of the reason
	copies []string          // the tables for which the log is not enough
	lists  []string          // if set, all that the status and the warehouse may hold
}

func TestCases(t *testing.T) {
	onEach(t, allServers, func(t *testing.T, flavor testbed.Flavor) {
		files, err := filepath.Glob(filepath.Join("testdata", "cases", testbed.Pick(flavor, "mysql", "postgres"), "*.sql"))
		if err != nil || len(files) == 0 {
			t.Fatalf("no cases: %v", err)
		}
		shop := reusedShop{flavor: flavor}
		defer shop.close(t)
		for _, file := range files {
			c := readCase(t, file)
			if !slices.Contains(c.flavors, testbed.Pick(flavor, string(flavor), "postgres")) {
				continue
			}
			// make test runs each case on one server.
			if !testbed.Soaking() && (flavor == testbed.PostgresLatest || flavor == testbed.MariaDB && slices.Contains(c.flavors, "mysql")) {
				continue
			}
			t.Run(c.name, func(t *testing.T) {
				c.run(newMirror(t, c.source(t, &shop), testbed.Settings{"sink/table.properties.bucket": "2"}))
			})
		}
	})
}

func readCase(t *testing.T, file string) sqlCase {
	t.Helper()
	text, err := os.ReadFile(file)
	testbed.Must(t, err)
	c := sqlCase{name: strings.TrimSuffix(filepath.Base(file), ".sql")}
	next := block{parks: map[string]string{}}
	for line := range strings.Lines(string(text)) {
		switch words := strings.Fields(line); {
		case strings.HasPrefix(line, "-- source:"):
			c.flavors = words[2:]
		case strings.HasPrefix(line, "-- server:"):
			c.serverFlags = words[2:]
		case strings.HasPrefix(line, "-- @parks"):
			next.parks[words[2]] = words[3]
		case strings.HasPrefix(line, "-- @copies"):
			next.copies = words[2:]
		case strings.HasPrefix(line, "-- @lists"):
			next.lists = words[2:]
		case strings.HasPrefix(line, "-- @sync"):
			c.blocks = append(c.blocks, next)
			next = block{parks: map[string]string{}}
		case strings.HasPrefix(line, "-- @"):
			t.Fatalf("%s has the unknown directive %s", file, words[1])
		case !strings.HasPrefix(line, "-- "):
			next.sql += line
		}
	}
	if len(c.flavors) == 0 || len(c.blocks) == 0 || strings.TrimSpace(next.sql) != "" {
		t.Fatalf("%s needs a source line, and a @sync at its end", file)
	}
	return c
}

func (c sqlCase) source(t *testing.T, shop *reusedShop) *testbed.Server {
	t.Helper()
	if len(c.serverFlags) > 0 {
		return startShop(t, shop.flavor, "", c.serverFlags...)
	}
	return shop.emptied(t)
}

func (c sqlCase) run(m *mirror) {
	var before testbed.Status
	for i, b := range c.blocks {
		m.t.Logf("block %d of %d", i+1, len(c.blocks))
		m.exec(b.sql)
		exitCode := testbed.ExitDone
		if len(b.parks) > 0 {
			exitCode = testbed.ExitTableFault
		}
		run := m.expectExit(exitCode, "run", m.File, "--until-caught-up")
		after := m.status()
		m.assertConverged(after, b.parks, m.assertMirrors)
		b.checkCopies(m, before, after, run)
		if b.lists != nil {
			m.assertHoldsOnly(b.lists...)
		}
		before = after
	}
}

// checkCopies allows one copy to a table that is new, or that was parked or dropped.
func (b block) checkCopies(m *mirror, before, after testbed.Status, run testbed.Result) {
	for _, got := range after.Tables {
		was := before.Table(got.Source)
		allowed := was.Copies
		if was.State != "streaming" {
			allowed++
		}
		if got.Copies > allowed && !slices.Contains(b.copies, strings.TrimPrefix(got.Source, m.database+".")) {
			m.t.Errorf("%s went from %d copies to %d, though the log had all its changes: %s", got.Source, was.Copies, got.Copies, run)
		}
	}
}
