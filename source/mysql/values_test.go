package mysql

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// mirrorValues stores each value in a column of each type, in whatever form the server
// makes of it, and checks the mirror.
func (f *fixture) mirrorValues(types, values []string) {
	f.Helper()
	var columns, rows []string
	for i, declared := range types {
		columns = append(columns, fmt.Sprintf("c%d %s NULL", i, declared))
	}
	for i, value := range append(slices.Clone(values), "NULL") {
		rows = append(rows, fmt.Sprintf("(%d%s)", i, strings.Repeat(", "+value, len(types))))
	}
	f.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (id INT PRIMARY KEY, " + strings.Join(columns, ", ") + ")")
	f.mirror("INSERT INTO t VALUES " + strings.Join(rows, ",\n"))
}

func withRandom(edges []string, count int, next func(*rand.Rand) string) []string {
	rng := rand.New(rand.NewPCG(1, uint64(len(edges))))
	for range count {
		edges = append(edges, next(rng))
	}
	return edges
}

func randomDigits(rng *rand.Rand, most int) string {
	digits := make([]byte, 1+rng.IntN(most))
	for i := range digits {
		digits[i] = "00001234567899"[rng.IntN(14)]
	}
	return string(digits)
}

func randomSign(rng *rand.Rand) string { return [...]string{"", "-"}[rng.IntN(2)] }

func randomDouble(rng *rand.Rand) string {
	if rng.IntN(2) == 0 {
		return fmt.Sprintf("%s0.%se%d", randomSign(rng), randomDigits(rng, 18), rng.IntN(44)-22)
	}
	return fmt.Sprintf("%s%.17e", randomSign(rng), math.Float64frombits(rng.Uint64N(0x7FF<<52)))
}

func withFractions(name string) (types []string) {
	for digits := range 7 {
		types = append(types, fmt.Sprintf("%s(%d)", name, digits))
	}
	return types
}

func TestIntegersAndBits(t *testing.T) {
	types := []string{"YEAR", "TINYINT(1)", "TINYINT(1) UNSIGNED", "INT(6) ZEROFILL", "BIT(1)", "BIT(2)", "BIT(8)", "BIT(9)", "BIT(33)", "BIT(64)"}
	for _, name := range []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"} {
		types = append(types, name, name+" UNSIGNED")
	}
	edges := []string{"0", "1", "-1", "1901", "2155", "9223372036854775808", "18446744073709551615", "-9223372036854775808"}
	values := withRandom(edges, 200, func(rng *rand.Rand) string { return fmt.Sprint(randomSign(rng), rng.Uint64()>>rng.IntN(64)) })
	onBothServers(t, func(f *fixture) { f.mirrorValues(types, values) })
}

func TestDecimals(t *testing.T) {
	types := []string{"DECIMAL", "DECIMAL(8,2) ZEROFILL", "DECIMAL(30,30) ZEROFILL", "DECIMAL(42,2) ZEROFILL", "DECIMAL(40,0) ZEROFILL"}
	for _, precision := range []int{1, 2, 5, 9, 10, 17, 18, 19, 27, 30, 38, 39, 65} {
		for _, scale := range []int{0, 1, precision / 2, precision} {
			types = append(types, fmt.Sprintf("DECIMAL(%d,%d)", precision, min(scale, 30)))
		}
	}
	edges := []string{"0", "-0.0", "1", "-1", "-0.000000001", "1000000000.000000001", "1e70", "-1e70"}
	values := withRandom(edges, 200, func(rng *rand.Rand) string {
		return randomSign(rng) + randomDigits(rng, 1+rng.IntN(35)) + "." + randomDigits(rng, 30)
	})
	onBothServers(t, func(f *fixture) { f.mirrorValues(types, values) })
}

func TestFloats(t *testing.T) {
	edges := []string{"0", "-0e0", "1.2345678", "16777217", "3.402823e38", "1e-45", "1.7976931348623157e308", "5e-324"}
	onBothServers(t, func(f *fixture) {
		f.mirrorValues([]string{"FLOAT", "FLOAT(9,3)", "FLOAT(30)", "DOUBLE", "DOUBLE(12,4)"}, withRandom(edges, 300, randomDouble))
	})
}

func mirrorTemporals(f *fixture) {
	dates := withRandom([]string{
		"'0000-00-00'", "'2020-00-15'", "'2020-05-00 10:00:00'", "'2023-02-29'", "'2024-02-29'", "'1900-02-29'", "'0000-01-01'",
		"'0001-01-01'", "'1582-10-10'", "'1969-12-31 23:59:59.999999'", "'1970-01-01'", "'1970-01-01 00:00:01'",
		"'2038-01-19 03:14:07.4'", "'9999-12-31 23:59:59.4'", "'1970-01-01 00:00:00.25'",
	}, 200, func(rng *rand.Rand) string {
		year := [...]int{rng.IntN(9999), 1970 + rng.IntN(68)}[rng.IntN(2)]
		return fmt.Sprintf("'%04d-%02d-%02d %02d:%02d:%02d.%s'",
			year, 1+rng.IntN(12), 1+rng.IntN(31), rng.IntN(24), rng.IntN(60), rng.IntN(60), randomDigits(rng, 6))
	})
	f.mirrorValues(slices.Concat([]string{"DATE"}, withFractions("DATETIME"), withFractions("TIMESTAMP")), dates)

	times := []string{"'00:00:00'", "'-00:00:00.000001'", "'-00:00:00.1'", "'-00:00:01'", "'-838:59:59'", "'838:59:59'", "'24:00:00'"}
	f.mirrorValues(withFractions("TIME"), withRandom(times, 200, func(rng *rand.Rand) string {
		return fmt.Sprintf("'%s%d:%02d:%02d.%s'", randomSign(rng), rng.IntN(838)>>rng.IntN(10), rng.IntN(60), rng.IntN(60), randomDigits(rng, 6))
	}))
}

func TestTemporals(t *testing.T) { onBothServers(t, mirrorTemporals) }

func TestOldTemporalFormats(t *testing.T) {
	f := newFixture(t, testbed.MariaDB)
	f.exec("SET GLOBAL mysql56_temporal_format = OFF")
	defer f.exec("SET GLOBAL mysql56_temporal_format = ON")
	mirrorTemporals(f)
}

func TestStringsKeepTheirPadding(t *testing.T) {
	types := []string{
		"BINARY(6)", "BINARY(0)", "BINARY(255)", "VARBINARY(6)", "VARBINARY(300)", "CHAR(6)", "CHAR(0)", "CHAR(255)", "CHAR(100) CHARSET utf8mb3",
		"CHAR(9) CHARSET utf32", "CHAR(9) CHARSET ucs2", "CHAR(200) CHARSET utf16le", "CHAR(9) CHARSET latin1", "VARCHAR(6)", "VARCHAR(64)",
		"TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB",
	}
	values := []string{"''", "' '", "'a  '", `' a\t'`, `'a\0\0'`, `'\0'`, "'†'", "REPEAT('x', 251)", "REPEAT('é', 40000)"}
	onBothServers(t, func(f *fixture) { f.mirrorValues(types, values) })
}

func TestValuesLargerThanAPacket(t *testing.T) {
	// The second makes a row of exactly one full packet.
	values := []string{"REPEAT('ab', 150000)", "REPEAT('x', 0xFFFFFF - 10)", "REPEAT('y', 17000000)"}
	onBothServers(t, func(f *fixture) { f.mirrorValues([]string{"LONGTEXT"}, values) })
}

func TestGeometry(t *testing.T) {
	values := []string{"ST_GeomFromText('POINT(1 2)')", "ST_GeomFromText('POINT(10 20)', 4326)"}
	onBothServers(t, func(f *fixture) { f.mirrorValues([]string{"GEOMETRY", "POINT"}, values) })
}

func TestVectors(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		if !f.server.AtLeast(9, 0, 0) || f.server.MariaDB && !f.server.AtLeast(11, 7, 0) {
			f.Skip("the server has no VECTOR")
		}
		const one, other = "0x0000803F00000040", "0x0000000000000000"
		f.mirrorValues([]string{"VECTOR(2)"}, []string{one, other})
		a := newAlterer(f, "CREATE TABLE v (id INT PRIMARY KEY, near VECTOR(2)); INSERT INTO v VALUES (1, "+one+")", "v")
		a.run(
			step{"ALTER TABLE v ADD far VECTOR(3)", "redefined v"},
			step{"ALTER TABLE v MODIFY near VECTOR(3)", "redefined v stale:near"},
		)
	})
}

func TestEnumsAndSets(t *testing.T) {
	labels := func(count int) string {
		list := make([]string, count)
		for i := range list {
			list[i] = fmt.Sprintf("'l%d'", i)
		}
		return "(" + strings.Join(list, ",") + ")"
	}
	types := []string{
		`ENUM('a,b', 'it''s', 'x)(y', 'back\\slash', '', ' lead', 'trail  ', '2', '1', 'NULL', 'größe', 'two\nlines\r\0\Z\t"', 'unsigned')`,
		`SET('', 'q''r', '(p)', 'a b', '3', 'é', 'g', 'h', 'ninth')`, "ENUM('thé', 'why?') CHARSET latin1", "SET('ä', '漢') CHARSET utf16",
		"ENUM('a', 'é') CHARSET binary", "ENUM" + labels(300), "SET" + labels(20), "SET" + labels(64),
	}
	values := []string{"300", "511", "9223372036854775809"}
	for i := range 16 {
		values = append(values, fmt.Sprint(i))
	}
	onBothServers(t, func(f *fixture) { f.mirrorValues(types, values) })
}

func TestLabelsThatTheCatalogCannotPrint(t *testing.T) {
	const fill = "INSERT INTO t VALUES (1, 1, 7), (2, 2, 12), (3, 3, 1), (4, 4, 0)"
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE TABLE t (id INT PRIMARY KEY, e ENUM('plain', 'up 👍', 'down 👎', 'why?'), s SET('', 'a👍', 'b', 'c👎') CHARSET utf16)")
		if f.server.MariaDB {
			f.mirror(fill)
			return
		}
		// MySQL reveals them only through rows, so the first use calls for a copy.
		rows, notices := f.follow([]*source.Table{f.table("t")}, fill)
		if len(notices) == 0 || notices[0].Kind != source.Gap || strings.Contains(fmt.Sprint(rows), "?") {
			f.Fatalf("got %v and %v, want a gap and no wrong label", rows, notices)
		}
		f.mirror("DELETE FROM t; " + fill)
	})
}

func randomJSON(rng *rand.Rand, depth int) string {
	var items []string
	switch kind := rng.IntN(7); {
	case kind == 0:
		return randomDouble(rng)
	case kind == 1:
		return fmt.Sprint(int64(rng.Uint64()) >> rng.IntN(64))
	case kind == 2:
		return randomSign(rng) + randomDigits(rng, 25) + "." + randomDigits(rng, 25)
	case kind == 3 || depth == 0:
		return fmt.Sprintf("CHAR(%d, %d USING utf8mb4)", rng.IntN(128), rng.IntN(128))
	case kind == 4:
		for range rng.IntN(5) {
			items = append(items, "'k"+randomDigits(rng, 3)+"'", randomJSON(rng, depth-1))
		}
		return "JSON_OBJECT(" + strings.Join(items, ", ") + ")"
	default:
		for range rng.IntN(5) {
			items = append(items, randomJSON(rng, depth-1))
		}
		return "JSON_ARRAY(" + strings.Join(items, ", ") + ")"
	}
}

func TestJSONIsTheServersText(t *testing.T) {
	values := []string{
		`'{"zz":1,"b":[true,false,null],"aaa":{},"":[]}'`, "'null'", `'""'`, "'7'", "'-70000'", "'1.0'",
		"'[0.0, -0.0, 1e2, 1e14, 1e15, 1e16, 1.5e300, 1e-5, 1e-15, 9e-16, 1234567890123456.5, 123456789012345678.0, 5e-324]'",
		"'[32767, 32768, -32769, 65536, 4294967296, -9223372036854775808, 18446744073709551615]'",
		"JSON_ARRAY(CAST(65535 AS UNSIGNED), CAST(4294967295 AS UNSIGNED), 0.000, -0.5, CAST(5 AS DECIMAL(65,30)), CAST(0 AS DECIMAL))",
		`JSON_OBJECT('<a>&\n"', 'q"b\\s/', 'é😀', _utf8mb4 0xE280A8)`,
		"JSON_ARRAY(DATE '2021-03-04', TIMESTAMP '2021-03-04 05:06:07', TIME '05:06:07.5', TIME '-838:00:00.000001', DATE '0000-00-00')",
		"JSON_ARRAY(0xCAFE, b'101', CAST('' AS BINARY), CAST(REPEAT('z', 57) AS BINARY), CAST(REPEAT('z', 200) AS BINARY))",
		"JSON_OBJECT('big', REPEAT('x', 70000), 'n', JSON_ARRAY(-70000, CAST(70000 AS UNSIGNED), -1, TRUE, REPEAT('y', 70000), 1e0))",
		"CONCAT(REPEAT('[', 100), REPEAT(']', 100))",
	}
	values = withRandom(values, 3000, func(rng *rand.Rand) string { return "JSON_ARRAY(" + randomDouble(rng) + ")" })
	values = withRandom(values, 500, func(rng *rand.Rand) string { return "JSON_ARRAY(" + randomJSON(rng, 4) + ")" })
	f := newFixture(t, testbed.MySQL)
	f.mirrorValues([]string{"JSON"}, values)

	f.exec("CREATE TABLE typed (id INT PRIMARY KEY, v VARBINARY(9), b BINARY(2), l BLOB, ts TIMESTAMP(3), y YEAR, bits BIT(9), j JSON NOT NULL)")
	f.mirror(`UPDATE t SET id = id + 10000; INSERT INTO typed (id, v, b, l, ts, y, bits) VALUES (1, 'v', 'b', 'l', '2020-01-02 03:04:05.6', 2001, 3),
		(2, '', '', '', NULL, NULL, NULL); UPDATE typed SET j = JSON_ARRAY(v, b, l, ts, y, bits) WHERE id = 1`)
}

func TestMariaDBTypes(t *testing.T) {
	f := newFixture(t, testbed.MariaDB)
	sparseHex := func(bytes int) func(*rand.Rand) string {
		return func(rng *rand.Rand) string {
			text := "0x"
			for range bytes / 2 {
				text += [...]string{"0000", "0000", "0000", "ffff", "2020", "4880", fmt.Sprintf("%04x", rng.IntN(1<<16)>>rng.IntN(16))}[rng.IntN(7)]
			}
			return text
		}
	}
	edges := []string{"0x00000000000000000000000000000000", "0x00000000000000000000FFFFC0000207", "0x000000000000000000000000C0000209",
		"0x00000000000000000000000000000001", "0x11111111222213338444555555555500", "0x01900000aaaa7bbb8cccdddddddddddd"}
	f.mirrorValues([]string{"UUID", "INET6"}, withRandom(edges, 1000, sparseHex(16)))
	f.mirrorValues([]string{"INET4"}, withRandom(nil, 50, sparseHex(4)))
	f.mirrorValues([]string{"JSON"}, []string{`'{"b":1,  "a":2.50}'`})

	compressed := []string{"VARCHAR(2000) COMPRESSED", "VARBINARY(255) COMPRESSED", "TEXT COMPRESSED CHARSET latin1", "LONGBLOB COMPRESSED"}
	values := []string{"''", "'short'", "REPEAT('é', 120)", "REPEAT('ab', 40000)"}
	f.mirrorValues(compressed, values)
	f.exec("SET GLOBAL column_compression_zlib_wrap = ON")
	defer f.exec("SET GLOBAL column_compression_zlib_wrap = OFF")
	f.mirrorValues(compressed, values)
}

func TestSystemVersioningLeavesOutHistory(t *testing.T) {
	f := newFixture(t, testbed.MariaDB)
	f.exec(`CREATE TABLE implicit (id INT PRIMARY KEY, cents INT) WITH SYSTEM VERSIONING;
		CREATE TABLE declared (id INT PRIMARY KEY, since TIMESTAMP(6) AS ROW START INVISIBLE, till TIMESTAMP(6) AS ROW END INVISIBLE,
			cents INT, PERIOD FOR SYSTEM_TIME (since, till)) WITH SYSTEM VERSIONING;
		CREATE TABLE altered (id INT PRIMARY KEY, note TEXT, UNIQUE (note)) WITH SYSTEM VERSIONING;
		SET system_versioning_alter_history = KEEP; ALTER TABLE altered ADD cents INT`)
	var script string
	for _, name := range []string{"implicit", "declared", "altered"} {
		script += strings.ReplaceAll(`INSERT INTO $ (id, cents) VALUES (1, 100), (2, 200), (3, 300), (4, 400);
			UPDATE $ SET cents = 101 WHERE id = 1; DELETE FROM $ WHERE id >= 3; INSERT INTO $ (id, cents) VALUES (4, 401), (5, 500);
			UPDATE $ SET id = 6 WHERE id = 5; REPLACE INTO $ (id, cents) VALUES (2, 201); DELETE HISTORY FROM $;`, "$", name)
	}
	f.mirror(script)

	f.exec("SET GLOBAL system_versioning_asof = '2020-01-01'")
	defer f.exec("SET GLOBAL system_versioning_asof = DEFAULT")
	f.Source = f.open(func(*Options) {})
	if chunks, err := f.copyTable(f.table("implicit"), 10); err != nil || len(slices.Concat(chunks...)) != 4 {
		t.Errorf("on a server that reads the past by default, copied %v, %v, want the 4 present rows", chunks, err)
	}
}

func TestHiddenAndGeneratedColumns(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		hidden := "KEY ((qty + id)), KEY ((CAST(JSON_ARRAY(qty) AS SIGNED ARRAY)))"
		if f.server.MariaDB {
			hidden = "UNIQUE (label), UNIQUE (qty) USING HASH"
		}
		f.exec(`CREATE TABLE t (id INT PRIMARY KEY, qty INT, twice INT AS (qty * 2) VIRTUAL, audit VARCHAR(9) DEFAULT 'new' INVISIBLE,
			label TEXT, loud TEXT AS (UPPER(label)) STORED, ` + hidden + `); ALTER TABLE t ADD tail INT DEFAULT 7`)
		script := "INSERT INTO t (id, qty, label) VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c'); UPDATE t SET qty = 5 WHERE id = 1; DELETE FROM t WHERE id = 2;"
		if f.server.MariaDB && f.server.AtLeast(11, 0, 0) {
			// Its updates may leave generated columns to a read of the source, which the stream does not make.
			script = strings.Replace(script, "WHERE id = 1", "WHERE id = 2", 1)
		}
		if !f.server.MariaDB {
			f.exec("SET sql_generate_invisible_primary_key = ON; CREATE TABLE events (what TEXT)")
			script += "INSERT INTO events VALUES ('same'), ('same'), ('other'); DELETE FROM events LIMIT 1"
		}
		f.mirror(script)
	})
}

func TestLossesAreReportedAndRefusedInKeys(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE TABLE t (id INT PRIMARY KEY, day DATE, at TIMESTAMP NULL, flag BOOL, word CHAR(1) CHARSET cp1251)")
		f.mirror("INSERT INTO t VALUES (1, '2020-00-00', 0, 2, 0x98), (2, '2020-01-01', '2020-01-01', 1, '?')")
		if want := map[string]int{"day": 2, "at": 2, "flag": 2, "word": 2}; !maps.Equal(f.losses, want) {
			f.Errorf("losses = %v, want %v: one streamed and one copied", f.losses, want)
		}
		for declared, value := range map[string]string{"DATE": "'2021-02-30'", "BOOL": "2", "CHAR(1) CHARSET cp1251": "0x98", "CHAR(1) CHARSET ucs2": "0xD800"} {
			f.exec("DROP TABLE t; CREATE TABLE t (k " + declared + " PRIMARY KEY)")
			table := f.table("t")
			rows, notices := f.follow([]*source.Table{table}, "INSERT INTO t VALUES ("+value+")")
			if len(rows[table.ID]) > 0 || len(notices) == 0 {
				f.Errorf("%s: streamed %v with notices %v", declared, rows, notices)
			}
			_, err := f.copyTable(table, 1)
			f.wantError(err, "key column k of "+table.ID.String())
		}
	})
}
