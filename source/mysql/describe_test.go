package mysql

import (
	"errors"
	"slices"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func TestOddNamesStayApart(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE TABLE `order` (`key` INT PRIMARY KEY COMMENT 'it''s é', `a.b` INT, `tick``mark` INT, `100%?` INT, `数量` INT) COMMENT 'lower';" +
			"CREATE TABLE `Order` (`FOREIGN KEY` INT PRIMARY KEY) COMMENT 'WITH SYSTEM VERSIONING';" +
			"CREATE TABLE `a_'``?\\b` (`?` INT PRIMARY KEY); CREATE TABLE `订单` (id INT PRIMARY KEY);" +
			"CREATE VIEW seen AS SELECT 1")
		if f.server.MariaDB {
			f.exec("CREATE SEQUENCE counter")
		}
		ids, err := f.List(f.Context())
		f.must(err)
		if want := []source.TableID{f.id("Order"), f.id("a_'`?\\b"), f.id("order"), f.id("订单")}; !slices.Equal(ids, want) {
			f.Fatalf("tables = %v, want %v", ids, want)
		}
		f.mirror("INSERT INTO `order` VALUES (1, 2, 3, 4, 5); INSERT INTO `Order` VALUES (6);" +
			"INSERT INTO `a_'``?\\b` VALUES (7), (8), (9); INSERT INTO `订单` VALUES (8)")
		f.copyExactly(f.table("a_'`?\\b"), 1)
		if comment := f.table("order").Comment; comment != "lower" {
			f.Errorf("comment = %q", comment)
		}
		for _, id := range []source.TableID{f.id("ORDER"), f.id("seen"), f.id("counter"), {Namespace: "mysql", Name: "db"}, {Namespace: "gone", Name: "t"}} {
			if _, err := f.Describe(f.Context(), id); !errors.Is(err, source.ErrNoTable) {
				f.Errorf("%s: error = %v, want no table", id, err)
			}
		}
	})
}

func TestSystemDatabasesAreNeverListed(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE TABLE t (id INT)")
		all := f.open(func(o *Options) { o.Matches = nil })
		databases, err := all.Databases(f.Context())
		f.must(err)
		if !slices.Contains(databases, f.database) || slices.Contains(databases, "mysql") || slices.Contains(databases, "sys") {
			f.Errorf("databases = %v", databases)
		}
		ids, err := all.List(f.Context())
		f.must(err)
		if !slices.Contains(ids, f.id("t")) || slices.ContainsFunc(ids, func(id source.TableID) bool { return !slices.Contains(databases, id.Namespace) }) {
			f.Errorf("tables = %v", ids)
		}
	})
}

func TestKeyChoice(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		cases := map[string][]int{
			"UNIQUE (a), PRIMARY KEY (b, a)": {1, 0},
			"UNIQUE (nullable), UNIQUE (b)":  {1},
			"UNIQUE (a, nullable), KEY (b)":  nil,
		}
		if !f.server.MariaDB {
			cases["UNIQUE (a, (b + 1))"] = nil
		}
		for indexes, want := range cases {
			f.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a INT NOT NULL, b INT NOT NULL, nullable INT, " + indexes + ")")
			if key := f.table("t").Key; !slices.Equal(key, want) {
				f.Errorf("%s: key = %v, want %v", indexes, key, want)
			}
		}
	})
}

func TestTinyIntOneMayStayANumber(t *testing.T) {
	f := newFixture(t, testbed.MariaDB)
	f.Source = f.open(func(o *Options) { o.TinyIntOneIsBoolean = false })
	table := f.fill("t", keyCase{"flag BOOL PRIMARY KEY, one BIT(1)", "7, 1"}, 1)
	chunks, err := f.copyTable(table, 1)
	f.must(err)
	if table.Fields[0].Type.Kind != row.TinyInt || chunks[0][0] != testbed.NewRow("7", "true") {
		f.Errorf("fields = %v, rows = %v", table.Fields, chunks)
	}
}

func TestEstimatesAreSaneAfterABulkLoad(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE TABLE t (id INT PRIMARY KEY, pad TEXT)")
		if table := f.table("t"); table.EstimatedRows != 0 {
			f.Errorf("an empty table has %d rows", table.EstimatedRows)
		}
		f.exec("INSERT INTO t SELECT i, REPEAT('x', 200) FROM " + numbers(20_000))
		table := f.table("t")
		if table.EstimatedRows < 10_000 || table.EstimatedRows > 40_000 || table.EstimatedBytes < 2e6 || table.EstimatedBytes > 20e6 {
			f.Errorf("estimated %d rows and %d bytes", table.EstimatedRows, table.EstimatedBytes)
		}
	})
}

func TestTablesThatCannotBeMirroredAreRefused(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec(`CREATE TABLE t (id INT PRIMARY KEY, secret INT INVISIBLE);
			CREATE TABLE part (id INT) ENGINE MyISAM; CREATE TABLE merged (id INT) ENGINE MERGE UNION (part)`)
		for _, grant := range []string{"SELECT (id) ON t", "INSERT ON t", "SELECT (id), INSERT ON t", "SELECT ON part"} {
			_, err := f.openWith(grant).Describe(f.Context(), f.id("t"))
			f.wantError(err, "GRANT SELECT ON `"+f.database+"`.`t` TO `reader")
		}
		_, err := f.Describe(f.Context(), f.id("merged"))
		f.wantError(err, "engine", "source.tables")
		if f.server.MariaDB {
			f.exec(`CREATE TABLE exact (id INT PRIMARY KEY, a BIGINT UNSIGNED AS ROW START, b BIGINT UNSIGNED AS ROW END,
				PERIOD FOR SYSTEM_TIME (a, b)) WITH SYSTEM VERSIONING; CREATE TABLE short_year (y YEAR(2))`)
			_, err = f.Describe(f.Context(), f.id("exact"))
			f.wantError(err, "transaction id")
			_, err = f.Describe(f.Context(), f.id("short_year"))
			f.wantError(err, "column y", "year(2)")
		}
	})
}
