package wal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/codec"
)

func TestRows(t *testing.T) {
	onEachServer(t, map[string]func(*fixture){
		"changes": changes, "unchanged large values": unchangedValues, "partitions": partitions,
		"deferrable key": deferrableKey, "generated columns": generatedColumns, "large generated inputs": largeInputs,
		"inexact generated inputs": inexactInputs, "derived values": derivedValues,
		"gaps": gaps, "inspection": inspection, "renamed table": renamedTable,
	})
}

func changes(f *fixture) {
	f.exec("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (v text, id int PRIMARY KEY, m mood); CREATE TABLE other (id int PRIMARY KEY)")
	f.follow("t")
	f.exec("BEGIN; INSERT INTO t VALUES ('late', 9); PREPARE TRANSACTION 'p'",
		"INSERT INTO t VALUES ('', 1, 'ok'), (NULL, 2, NULL); INSERT INTO other VALUES (1); SELECT pg_logical_emit_message(true, 'x', 'y')",
		"BEGIN; UPDATE t SET v = 'a' WHERE id = 1; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; UPDATE t SET id = 3 WHERE id = 2; COMMIT",
		"DELETE FROM t WHERE id = 1")
	f.expect("+t  1 ok", "+t NULL 2 NULL", "<t ? 1 ?", ">t a 1 ok", "<t ? 2 ?", ">t NULL 3 NULL", "-t ? 1 ?")
	f.stream.Acknowledge(f.position)
	testbed.Must(f, f.open(f.position))
	f.exec("COMMIT PREPARED 'p'")
	f.expect("+t late 9 NULL")
	f.stream.Unwatch(source.TableID{Namespace: "public", Name: "t"})
	f.exec("DELETE FROM t")
	f.expect()
}

func unchangedValues(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY, n int, body text); INSERT INTO t VALUES (1, 0, ` + large + `);
		CREATE TABLE k (id text PRIMARY KEY, n int); INSERT INTO k VALUES (left(` + large + `, 2400), 0)`)
	f.follow("t", "k")
	f.exec("UPDATE t SET n = 1", "UPDATE t SET id = 2", "ALTER TABLE t REPLICA IDENTITY FULL", "UPDATE t SET n = 2")
	f.expect("<t 1 ? ?", ">t 1 1 ?", "<t 1 ? ?", ">t 2 1 ?", "<t 2 ? ?", ">t 2 2 [9600]")
	f.exec("UPDATE k SET n = 1")
	f.expect("<k [2400] ?", ">k [2400] 1")
}

func partitions(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY, n int, body text) PARTITION BY RANGE (id); ALTER TABLE t REPLICA IDENTITY FULL;
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
		CREATE TABLE high (body text, n int, id int NOT NULL); ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)`)
	f.follow("t")
	f.exec("INSERT INTO low VALUES (1, 5, "+large+")", "UPDATE t SET id = 2", "UPDATE t SET id = 11", "DELETE FROM high")
	f.expect("+t 1 5 [9600]", "<t 1 ? ?", ">t 2 5 ?", "-t 2 ? ?", "+t 11 5 [9600]", "-t 11 ? ?")
	f.exec("CREATE TABLE brief PARTITION OF t FOR VALUES FROM (20) TO (30)", "INSERT INTO t VALUES (21)", "DROP TABLE brief")
	f.expect("gap t")
}

func deferrableKey(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v text); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t VALUES (1, 'a'), (2, ` + large + `), (5, 'e'), (6, 'f')`)
	f.follow("t")
	f.exec(`UPDATE t SET id = 3 - id WHERE id < 3; INSERT INTO t VALUES (5, 'new'), (6, 'visitor'), (6, 'f');
		DELETE FROM t WHERE v IN ('e', 'visitor') OR ctid = '(0,4)'`)
	got := f.catchUp()
	if len(got) == 6 {
		slices.Sort(got[:3])
		slices.Sort(got[3:])
	}
	if want := []string{"-t 1 ?", "-t 2 ?", "-t 5 ?", "+t 1 [9600]", "+t 2 a", "+t 5 new"}; !slices.Equal(got, want) {
		f.Fatalf("delivered %q, want %q", got, want)
	}
	f.exec("INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(10, 5000) g")
	f.expect("gap t")
}

func generatedColumns(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY, total numeric(8, 1) GENERATED ALWAYS AS (id * price) STORED, price numeric(6, 2),
			label text COLLATE "C", shout text GENERATED ALWAYS AS (upper(label)) STORED, yes bool GENERATED ALWAYS AS (true) STORED);
		CREATE TABLE k (base int, twice int GENERATED ALWAYS AS (base * 2) STORED PRIMARY KEY); ALTER TABLE k REPLICA IDENTITY FULL`)
	f.follow("t")
	f.exec(`INSERT INTO t (id, price, label) VALUES (3, 1.25, 'é"a'), (4, NULL, NULL)`, "DELETE FROM t WHERE id = 4",
		"UPDATE t SET label = "+large, "UPDATE t SET price = 2")
	f.expect(`+t 3 3.8 1.25 é"a é"A t`, "+t 4 NULL NULL NULL NULL t", "-t 4 ? ? ? ? ?",
		"<t 3 ? ? ? ? ?", ">t 3 3.8 1.25 [9600] [9600] t", "<t 3 ? ? ? ? ?", ">t 3 6.0 2.00 ? ? t")

	f.exec("INSERT INTO t (id, price) SELECT g, 1 FROM generate_series(10, 5009) g")
	got := f.catchUp()
	for i := range 5000 {
		if want := fmt.Sprintf("+t %d %[1]d.0 1.00 NULL NULL t", i+10); got[i] != want {
			f.Fatalf("delivered %q, want %q", got[i], want)
		}
	}

	if f.log.options.Pool.Server().Version >= 180000 {
		f.exec("ALTER PUBLICATION s SET (publish_generated_columns = stored)")
	}
	testbed.Must(f, f.stream.Watch(f.describe("k"), nil))
	f.exec("INSERT INTO k VALUES (1)", "UPDATE k SET base = 2")
	f.expect("+k 1 2", "<k ? 2", ">k 2 4")
}

func largeInputs(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY, title text, body text, size int GENERATED ALWAYS AS (length(title || body)) STORED);
		INSERT INTO t VALUES (1, '', ` + large + `)`)
	f.follow("t")
	f.exec("BEGIN; SAVEPOINT s; UPDATE t SET title = 'ab'; COMMIT", "UPDATE t SET title = 'abc'", "UPDATE t SET body = 'x'")
	f.expect("<t 1 ? ? ?", ">t 1 ab ? =", "<t 1 ? ? ?", ">t 1 abc ? =", "<t 1 ? ? ?", ">t 1 abc x 4")
}

func inexactInputs(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY, price numeric(6, 2), body text, size int GENERATED ALWAYS AS (length(price::text || body)) STORED);
		CREATE TABLE a (id int PRIMARY KEY, tags text[], start int GENERATED ALWAYS AS (array_lower(tags, 1) + id) STORED);
		INSERT INTO t VALUES (1, 0, ` + large + `); INSERT INTO a VALUES (1, array_fill(` + large + `, '{1}', '{50}'))`)
	f.follow("t", "a")
	f.exec("UPDATE t SET price = 'NaN'", "UPDATE a SET id = 2")
	f.expect("<t 1 ? ? ?", ">t 1 NULL ? 9603", "<a 1 ? ?", ">a 2 ? 52")
	// By the time that the first update is read, its body is gone.
	f.exec("UPDATE t SET price = 'NaN'", "UPDATE t SET price = 1, body = 'x'")
	f.expect("gap t", "<t 1 ? ? ?", ">t 1 1.00 x 5")
}

func derivedValues(f *fixture) {
	f.exec(`CREATE TABLE t (id int PRIMARY KEY, price numeric(6, 2), body text,
		label text GENERATED ALWAYS AS ((6 / id)::text || price::text || body) STORED)`)
	table := f.describe("t")
	batch := row.NewBatch(row.Types(table.Fields))
	add := func(id int64, price, label row.State) {
		batch.Ops = append(batch.Ops, row.UpdateAfter)
		batch.Columns[0].AppendInt(id)
		batch.Columns[1].AppendInt(150)
		batch.Columns[1].States[batch.Len()-1] = price
		batch.Columns[2].AppendBytes([]byte(`é"`))
		if label == row.Present {
			batch.Columns[3].AppendBytes([]byte("kept"))
		} else {
			batch.Columns[3].AppendAbsent(label)
		}
	}
	add(1, row.Present, row.Derived)
	add(2, row.Present, row.Present)
	add(3, row.Null, row.Derived)
	add(4, row.Missing, row.Missing)
	add(6, row.Present, row.Derived)
	testbed.Must(f, f.log.Derive(f.ctx, table, batch))
	var got []string
	for i := range batch.Columns[3].Len() {
		got = append(got, show(codec.Column{}, &batch.Columns[3], i))
	}
	if want := []string{`61.50é"`, "kept", "NULL", "?", `11.50é"`}; !slices.Equal(got, want) {
		f.Fatalf("derived %q, want %q", got, want)
	}
	add(0, row.Present, row.Derived)
	f.expectError(f.log.Derive(f.ctx, table, batch), `cannot compute its generated column "label"`)
	add(1, row.Missing, row.Derived)
	f.expectError(f.log.Derive(f.ctx, table, batch), `lacks the column "price"`)
}

func gaps(f *fixture) {
	f.exec("CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL UNIQUE); CREATE TABLE d (id date PRIMARY KEY)")
	f.follow("t", "d")
	f.exec("INSERT INTO t VALUES (1, 1)", "ALTER TABLE t ADD x int; INSERT INTO t VALUES (2, 2); ALTER TABLE t DROP x; INSERT INTO d VALUES ('2020-01-02')")
	for before := f.position; ; before = f.position {
		if delivery, _ := f.next(); len(delivery.Notices) > 0 {
			if n := delivery.Notices[0]; n.Kind != source.Gap || !strings.Contains(n.Cause, "another column") || n.At != delivery.Position || before.Covers(n.At) {
				f.Fatalf("got %+v at %s", n, delivery.Position)
			}
			break
		}
	}
	f.exec("INSERT INTO d VALUES ('2020-01-03'), ('infinity'), ('2020-01-04')")
	if got := f.catchUp(); len(got) != 2 || !strings.HasPrefix(got[0], "+d 2020-01-03") || got[1] != "gap d" {
		f.Fatalf("delivered %q", got)
	}
	for _, ddl := range []string{"ADD w int", "DROP w", "RENAME v TO u", "ALTER u TYPE bigint", "REPLICA IDENTITY USING INDEX t_v_key"} {
		testbed.Must(f, f.stream.Watch(f.describe("t"), nil))
		f.exec("ALTER TABLE t "+ddl, "UPDATE t SET id = id + 10")
		f.expect("gap t")
	}
}

func inspection(f *fixture) {
	f.exec("CREATE TABLE t (id int PRIMARY KEY, v int)")
	f.follow("t")
	altered := []source.Notice{{Kind: source.Altered, Table: source.TableID{Namespace: "public", Name: "t"}}}
	f.inspect = func() []source.Notice { return altered }
	f.exec("INSERT INTO t VALUES (1, 1)")
	if _, got := f.next(); !slices.Equal(got, []string{"altered t"}) {
		f.Fatalf("the first delivery after Watch has %q", got)
	}
	f.inspect = nil
	f.expect("+t 1 1")

	// A rewrite shows in the log only as a relation message like the last.
	f.inspect = func() []source.Notice {
		if !f.stream.(*stream).txn.open {
			return nil
		}
		return altered
	}
	f.exec("ALTER TABLE t ALTER v TYPE int USING v * 2", "INSERT INTO t VALUES (2, 2)")
	f.expect("altered t")

	// DDL with no rows after it is reported with the position that passes it.
	f.inspect = func() []source.Notice {
		if f.exec("SELECT to_regclass('t') IS NULL") == "t" {
			return altered
		}
		return nil
	}
	f.exec("DROP TABLE t")
	if got := f.catchUp(); !slices.Contains(got, "altered t") {
		f.Fatalf("passed a DROP TABLE with %q", got)
	}

	f.inspect = func() []source.Notice {
		return []source.Notice{{Kind: source.Created, Table: source.TableID{Name: "idle"}}}
	}
	for _, got := f.next(); !slices.Equal(got, []string{"created idle"}); _, got = f.next() {
		if len(got) > 0 {
			f.Fatalf("an idle stream delivered %q", got)
		}
	}
}

func renamedTable(f *fixture) {
	f.exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.follow("t")
	f.exec("ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (1)")
	testbed.Must(f, f.stream.Watch(f.describe("u"), nil))
	got := f.catchUp()
	if slices.Sort(got); !slices.Equal(got, []string{"+u 1", "altered t"}) {
		f.Fatalf("delivered %q", got)
	}
}
