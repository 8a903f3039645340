package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// notesTable is for tests in which the data does not matter.
const (
	notesTable = "CREATE TABLE notes (id INT PRIMARY KEY, body VARCHAR(20)); INSERT INTO notes VALUES (1, 'a'), (2, NULL), (3, 'c');"
	notesRows  = 3
)

func TestInitPrintsAFileThatRuns(t *testing.T) {
	onEach(t, narrowed(sources, testbed.MariaDB, testbed.Postgres), func(t *testing.T, flavor testbed.Flavor) {
		m := newMirror(t, startShop(t, flavor, notesTable), nil)
		url := fmt.Sprintf("%s://%s:%s@%s/shop", testbed.Pick(flavor, "mysql", "postgres"), testbed.User, testbed.Password, m.source.Addr())
		printed := m.expectExit(testbed.ExitDone, "init", url)
		assertNoPassword(t, printed)
		for _, variable := range regexp.MustCompile(`\$\{env:(\w+)\}`).FindAllSubmatch(printed.Stdout, -1) {
			m.Env = append(m.Env, string(variable[1])+"="+testbed.Password)
		}

		// The file runs as printed, but for the default port, which tests cannot share.
		var file map[string]map[string]any
		m.must(yaml.Unmarshal(printed.Stdout, &file))
		if file["daemon"] == nil {
			file["daemon"] = map[string]any{}
		}
		file["daemon"]["http.listen"] = "off"
		text, err := yaml.Marshal(file)
		m.must(err)
		m.must(os.WriteFile(m.File, text, 0o600))
		m.Warehouse = filepath.Join(m.Dir, fmt.Sprint(file["sink"]["catalog.properties.warehouse"]))

		m.expectExit(testbed.ExitDone, "check", m.File)
		m.catchUp()
		m.assertEqual("notes")
	})
}

func TestReportsDescribeTheMirror(t *testing.T) {
	t.Parallel()
	source := startShop(t, testbed.MariaDB, notesTable+"CREATE TABLE secrets (id INT PRIMARY KEY);")
	m := newMirror(t, source, testbed.Settings{"source/tables": "shop.notes"})
	m.expectExit(testbed.ExitDone, "check", m.File)
	if files := filesUnder(t, m.Dir); len(files) != 1 {
		t.Errorf("after check there are the files %v, want only the pipeline file", files)
	}
	m.catchUp()
	first := fmt.Sprint(m.latestSnapshot("notes"))
	m.exec("UPDATE notes SET body = 'changed' WHERE id = 1")
	m.catchUp()

	for _, report := range []struct {
		args         []string
		shows, hides string
	}{
		{[]string{"status", m.File}, `shop\.notes.*streaming`, "secrets"},
		{[]string{"tables", m.File}, `shop\.notes`, "secrets"},
		{[]string{"tables", m.Warehouse}, `shop\.notes`, "secrets"},
		{[]string{"snapshots", m.Warehouse, "shop.notes"}, fmt.Sprintf(`(?m)^\s*%d\s`, m.latestSnapshot("notes")), "secrets"},
		{[]string{"scan", m.File, "shop.notes", "--format", "csv"}, `(?ms)\Aid,body$.*^1,changed$`, "1,a"},
		{[]string{"scan", m.File, "shop.notes", "--format", "csv", "--snapshot", first}, `(?m)^1,a$`, "changed"},
	} {
		result := m.expectExit(testbed.ExitDone, report.args...)
		if !regexp.MustCompile(report.shows).Match(result.Stdout) || bytes.Contains(result.Stdout, []byte(report.hides)) {
			t.Errorf("want %#q and no %q, but %s", report.shows, report.hides, result)
		}
	}
}
