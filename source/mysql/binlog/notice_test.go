package binlog

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

func testDDL(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a")
	f.exec(`CREATE PROCEDURE wipe() TRUNCATE a; CREATE VIEW v AS SELECT id FROM a;
		CREATE USER reader; GRANT SELECT ON a TO reader; DROP USER reader;
		CREATE INDEX by_n ON a (n); DROP INDEX by_n ON a; ANALYZE TABLE a; OPTIMIZE TABLE a;
		CREATE TEMPORARY TABLE a (x INT); DROP TABLE a;
		CREATE TABLE unmatched (x INT); DROP TABLE unmatched;
		INSERT INTO a VALUES (1, 1, '')`)
	f.wantMirrored("a")
	for _, step := range []struct {
		script  string
		notices []string
	}{
		{"CREATE TABLE b (PRIMARY KEY (id)) SELECT * FROM a", []string{"created .b"}},
		{"RENAME TABLE b TO unmatched, unmatched TO c", []string{"altered .b", "altered .c"}},
		{"SET sql_mode = 'NO_BACKSLASH_ESCAPES'; ALTER TABLE c COMMENT 'x\\', RENAME b", []string{"altered .c", "altered .b"}},
		{"/*!50001 DROP TABLE b */ /*!99999 , a */", []string{"removed .b"}},
		{"CREATE TABLE `é` (x INT)", []string{"created .é"}},
		{"SET NAMES latin1; CREATE TABLE `é` (x INT)", []string{"created .é", "created .Ã©"}},
		{"USE mysql; TRUNCATE " + f.database + ".a", []string{"truncated .a"}},
		{"DROP INDEX `PRIMARY` ON a", []string{"altered .a"}},
		{"DROP DATABASE " + f.database, []string{"removed ."}},
	} {
		f.exec(step.script)
		f.wantNotices(step.notices...)
	}
}

func testGaps(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a", "b")
	f.exec("ALTER TABLE a ALTER id SET DEFAULT 9")
	f.catchUp()
	f.notices = nil
	f.exec("INSERT INTO a VALUES (1, 1, 'x'), (2, 2, 'y'); SET binlog_row_image = MINIMAL; DELETE FROM a WHERE id = 2")
	f.wantMirrored("a")
	f.exec("SET binlog_row_image = MINIMAL; BEGIN; INSERT INTO a (n) VALUES (5); INSERT INTO a VALUES (3, 3, ''); INSERT INTO b VALUES (1, 1, ''); COMMIT")
	f.wantNotices("gap .a")
	if len(f.rows["a"]) != 1 {
		t.Errorf("rows came after the gap: %v", f.rows["a"])
	}
	f.exec("SET sql_log_bin = 0; ALTER TABLE a MODIFY n BIGINT; SET sql_log_bin = 1; UPDATE a SET n = 6; UPDATE b SET n = 6")
	f.wantNotices("gap .a")
	f.wantMirrored("b")
	f.exec("SET binlog_format = STATEMENT, @n = 4; BEGIN; UPDATE a SET n = @n; DELETE FROM a; COMMIT")
	f.wantNotices("gap .")
}

func testPartialJSON(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a", "plain")
	f.exec("ALTER TABLE a MODIFY body JSON")
	f.wantNotices("redefined .a")
	testbed.Must(t, f.stream.Watch(definitionWith(t, f.id("a"), codec.Column{Kind: codec.JSON}, nil), nil))
	const partly = "SET binlog_row_value_options = PARTIAL_JSON;"
	f.exec(partly + `INSERT INTO a VALUES (1, 1, JSON_ARRAY(REPEAT('x', 400), 1)), (2, 2, '[]');
		UPDATE a SET body = '[2]' WHERE id = 2; INSERT INTO plain VALUES (1, 1, ''); UPDATE plain SET n = 2`)
	f.wantMirrored("a", "plain")
	f.exec(partly + "UPDATE a SET body = JSON_SET(body, '$[1]', 2) WHERE id = 1")
	f.wantRow("a", 1, "1 unknown")
	f.exec(partly + "UPDATE a SET n = 7") // an unchanged document is logged as an empty diff
	f.wantRow("a", 1, "7 missing")
}

func testMariaDBStatements(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a")
	f.exec("CREATE OR REPLACE TABLE a " + shape + " SELECT 1 AS id, 1 AS n, '' AS body")
	f.wantNotices("altered .a")
	if len(f.rows["a"]) > 0 {
		t.Errorf("the new table's rows came before the notice: %v", f.rows["a"])
	}
	f.exec("SET binlog_alter_two_phase = ON; SET STATEMENT lock_wait_timeout = 9 FOR ALTER TABLE a /*M! ADD x INT */")
	f.wantNotices("redefined .a")
	file := filepath.Join(t.TempDir(), "rows")
	testbed.Must(t, os.WriteFile(file, []byte("2\t2\tloaded\n"), 0o600))
	f.exec("SET binlog_format = STATEMENT; LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE a")
	f.wantNotices("gap .")
}

func testOwnDialect(t *testing.T, server *testbed.Server) {
	if server.Flavor == testbed.MariaDB {
		testMariaDBStatements(t, server)
	} else {
		testPartialJSON(t, server)
	}
}

func testCascades(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "child")
	f.exec("CREATE TABLE unmatched_parent" + shape + `;
		ALTER TABLE child ADD FOREIGN KEY (n) REFERENCES unmatched_parent (id) ON DELETE CASCADE ON UPDATE CASCADE;
		INSERT INTO unmatched_parent (id) VALUES (1), (2), (3), (4), (5);
		INSERT INTO child VALUES (1, 1, ''), (2, 2, ''), (3, 3, ''), (4, 4, ''), (5, 5, '')`)
	f.wantNotices("altered .child")

	// The parent's rows are passed over before the child's definition names it.
	f.exec("XA START 'early'; DELETE FROM unmatched_parent WHERE id = 5; XA END 'early'; XA PREPARE 'early'")
	f.wantNotices()
	f.watch("child", nil, codec.ForeignKey{
		Child: f.id("child"), Columns: []string{"n"}, Parent: f.id("unmatched_parent"), Referenced: []string{"id"},
		OnDelete: codec.FollowsParent, OnUpdate: codec.FollowsParent,
	})
	for _, step := range []struct {
		script  string
		notices []string
	}{
		{"XA COMMIT 'early'", []string{"cascade .child any"}},
		{"INSERT INTO unmatched_parent (id) VALUES (6); UPDATE unmatched_parent SET body = 'other'", nil},
		{"SET binlog_row_image = MINIMAL; UPDATE unmatched_parent SET n = 1", nil},
		{"SET foreign_key_checks = 0; DELETE FROM unmatched_parent WHERE id = 4", nil},
		{"UPDATE unmatched_parent SET n = 2, id = IF(id = 2, 22, id)", []string{"cascade .child [2]"}},
		{"DELETE FROM unmatched_parent WHERE id = 1", []string{"cascade .child [1]"}},
		{"ALTER TABLE unmatched_parent ADD first INT FIRST", []string{"redefined .child"}},
	} {
		f.exec(step.script)
		f.wantNotices(step.notices...)
	}
}

func TestLowerCaseNamesWithoutChecksums(t *testing.T) {
	t.Parallel()
	f := follow(t, testbed.Start(t, testbed.MariaDB, "--lower-case-table-names=1", "--binlog-checksum=NONE"), "a")
	f.exec("INSERT INTO A VALUES (1, 1, ''); SET GLOBAL binlog_checksum = CRC32; INSERT INTO A VALUES (2, 2, '')")
	f.wantMirrored("a")
	f.exec("RENAME TABLE A TO Other")
	f.wantNotices("altered .a", "altered .other")
}
