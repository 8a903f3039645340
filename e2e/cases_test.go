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

// A sqlCase is a file of testdata/cases. docs/testing.md has the format.
type sqlCase struct {
	name        string
	flavors     []string
	serverFlags []string
	blocks      []block
}

// A block is what runs on the source between two runs of the daemon.
type block struct {
	sql     string
	parks   map[string]string // table, and a word of the reason
	mayCopy bool
}

// What the daemon heals by copying a table again. A block with none of it must come from the log.
var (
	healedByCopy = regexp.MustCompile(`(?im)^(/\*.*?\*/ )?(/\*!\d+ )?(CREATE|ALTER|DROP|RENAME|TRUNCATE|OPTIMIZE)\b|` +
		`binlog_format = (STATEMENT|MIXED)|binlog_row_image = MINIMAL|PARTIAL_JSON|pg_drop_replication_slot|^VACUUM FULL`)
	cascade = regexp.MustCompile(`(?i)ON (DELETE|UPDATE) (CASCADE|SET NULL)`)
)

func TestCases(t *testing.T) {
	onEach(t, allServers, func(t *testing.T, flavor testbed.Flavor) {
		files, err := filepath.Glob(filepath.Join("testdata", "cases", testbed.Pick(flavor, "mysql", "postgres"), "*.sql"))
		if err != nil || len(files) == 0 {
			t.Fatalf("no cases: %v", err)
		}
		shared := testbed.Start(t, flavor)
		for _, file := range files {
			c := readCase(t, file, flavor)
			if !slices.Contains(c.flavors, testbed.Pick(flavor, string(flavor), "postgres")) {
				continue
			}
			passed := t.Run(c.name, func(t *testing.T) {
				source := shared
				if len(c.serverFlags) > 0 {
					source = testbed.Start(t, flavor, c.serverFlags...)
				}
				c.run(newMirror(t, source, testbed.Settings{"sink/table.properties.bucket": "2"}))
			})
			if !passed { // it may have left a prepared transaction that would block the next case
				testbed.Must(t, shared.Close())
				shared = testbed.Start(t, flavor)
			}
		}
	})
}

func readCase(t *testing.T, file string, flavor testbed.Flavor) sqlCase {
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
		case strings.HasPrefix(line, "-- @sync"):
			next.mayCopy = len(c.blocks) == 0 || healedByCopy.MatchString(next.sql) || !flavor.IsPostgres() && cascade.Match(text)
			c.blocks = append(c.blocks, next)
			next = block{parks: map[string]string{}}
		case !strings.HasPrefix(line, "-- "):
			next.sql += line
		}
	}
	if len(c.flavors) == 0 || len(c.blocks) == 0 || strings.TrimSpace(next.sql) != "" {
		t.Fatalf("%s needs a source line, and a @sync at its end", file)
	}
	return c
}

func (c sqlCase) run(m *mirror) {
	if m.source.Flavor.IsPostgres() { // the slot goes with its database
		m.source.ExecIn(m.t, "postgres", "DROP DATABASE shop WITH (FORCE); CREATE DATABASE shop OWNER "+testbed.User)
	} else {
		m.source.Exec(m.t, "DROP DATABASE IF EXISTS shop; DROP DATABASE IF EXISTS other; CREATE DATABASE shop;")
	}
	var before testbed.Status
	for i, b := range c.blocks {
		m.t.Logf("block %d of %d", i+1, len(c.blocks))
		m.exec(b.sql)
		exitCode := testbed.ExitDone
		if len(b.parks) > 0 {
			exitCode = testbed.ExitTableFault
		}
		m.expectExit(exitCode, "run", m.File, "--until-caught-up")
		after := m.status()
		b.check(m, before, after)
		before = after
	}
}

func (b block) check(m *mirror, before, after testbed.Status) {
	tables, err := m.source.Tables(m.database)
	m.must(err)
	for _, table := range tables {
		got := after.Table(m.database + "." + table)
		if word, parked := b.parks[table]; parked {
			m.assertParked(table, regexp.QuoteMeta(word))
			continue
		}
		if got.State != "streaming" || got.Copies < 1 {
			m.t.Fatalf("want %s streaming after a copy, but it is %+v", table, got)
		}
		m.assertMirrors(table, strings.TrimPrefix(got.Sink, m.database+"."))
		if was := before.Table(got.Source); !b.mayCopy && got.Copies != was.Copies {
			m.t.Errorf("%s went from %d copies to %d, though the log had all its changes", table, was.Copies, got.Copies)
		}
	}
	for _, got := range after.Tables {
		if !slices.Contains(tables, strings.TrimPrefix(got.Source, m.database+".")) && got.State != "dropped" {
			m.t.Fatalf("the source has no table %s, but it is %+v", got.Source, got)
		}
	}
}
