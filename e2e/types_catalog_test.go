package e2e_test

import "github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"

// A columnType is a source type with values for it, all in SQL.
type columnType struct {
	declaration string
	filler      string   // an ordinary value, from a row number i and a hash h of it below 2^32
	edges       []string // values that are also fit for a key
	oddEdges    []string // values that are not
	noKey       bool
	only        testbed.Flavor
}

func edges(values ...string) []string { return values }

const (
	fillerText     = "CONCAT(LEFT(MD5(i), h % 20), ELT(1 + h % 3, '', 'é', '漢'))"
	fillerBytes    = "LEFT(UNHEX(MD5(i)), h % 17)"
	fillerDateTime = "TIMESTAMP '1975-01-01 00:00:00' + INTERVAL (h DIV 4) SECOND + INTERVAL (h % 1000000) MICROSECOND"
	fillerTime     = "SEC_TO_TIME((h % 6000000 - 3000000) + (h % 1000) / 1000)"
)

// Timestamps are written in UTC.
var columnTypes = []columnType{
	{declaration: "TINYINT", filler: "h % 256 - 128", edges: edges("-128", "-1", "0", "127")},
	{declaration: "TINYINT UNSIGNED", filler: "h % 256", edges: edges("0", "128", "255")},
	{declaration: "SMALLINT", filler: "h % 65536 - 32768", edges: edges("-32768", "-1", "32767")},
	{declaration: "SMALLINT UNSIGNED", filler: "h % 65536", edges: edges("0", "32768", "65535"), noKey: true},
	{declaration: "MEDIUMINT", filler: "h % 16777216 - 8388608", edges: edges("-8388608", "-1", "8388607"), noKey: true},
	{declaration: "MEDIUMINT UNSIGNED", filler: "h % 16777216", edges: edges("0", "8388608", "16777215"), noKey: true},
	{declaration: "INT", filler: "h - 2147483648", edges: edges("-2147483648", "-1", "2147483647")},
	{declaration: "INT UNSIGNED", filler: "h", edges: edges("0", "2147483648", "4294967295")},
	{declaration: "BIGINT", filler: "(h - 2147483648) * h", edges: edges("-9223372036854775808", "-1", "9223372036854775807")},
	{declaration: "BIGINT UNSIGNED", filler: "h << 32 | i", edges: edges("0", "9223372036854775808", "18446744073709551615")},
	{declaration: "YEAR", filler: "1901 + h % 255", edges: edges("0", "1901", "2155")},
	{declaration: "TINYINT(1)", filler: "h % 2", edges: edges("0", "1"), oddEdges: edges("-128", "2")},
	{declaration: "BIT(1)", filler: "h % 2", edges: edges("0", "1"), noKey: true},
	{declaration: "BIT(9)", filler: "h % 512", edges: edges("0", "256", "511")},
	{declaration: "BIT(64)", filler: "h << 32 | i", edges: edges("0", "1", "18446744073709551615"), noKey: true},

	{declaration: "FLOAT", filler: "h / 7e3", edges: edges("-3.402823466e38", "0", "1.17549435e-38", "1.2345678"), oddEdges: edges("1e-45", "-0e0")},
	{declaration: "DOUBLE", filler: "h / 7e3", edges: edges("-1.7976931348623157e308", "0", "0.30000000000000004"), oddEdges: edges("5e-324", "-0e0")},
	{declaration: "DECIMAL(9,2)", filler: "(h % 1000000 - 500000) / 100", edges: edges("-9999999.99", "-0.01", "0", "9999999.99")},
	{declaration: "DECIMAL(18,18)", filler: "h * 0.000000000123456789", edges: edges("-0.999999999999999999", "0.000000000000000001"), noKey: true},
	{declaration: "DECIMAL(38,10)", filler: "(h - 2147483648) * 12345678901.0000000001", edges: edges(
		"-9999999999999999999999999999.9999999999", "-0.0000000001", "0", "9999999999999999999999999999.9999999999")},
	{declaration: "DECIMAL(65,30)", filler: "(h - 2147483648) * 1.000000000000000000000000000001", edges: edges(
		"-99999999999999999999999999999999999.999999999999999999999999999999", "0", "9", "10")},

	{declaration: "DATE", filler: "DATE '1000-01-01' + INTERVAL (h % 3000000) DAY",
		edges: edges("'0001-01-01'", "'1582-10-10'", "'1969-12-31'", "'9999-12-31'"), oddEdges: edges("'0000-00-00'", "'2023-02-29'")},
	{declaration: "DATETIME", filler: fillerDateTime,
		edges: edges("'1000-01-01 00:00:00'", "'1969-12-31 23:59:59'", "'9999-12-31 23:59:59'"), oddEdges: edges("'0000-00-00 00:00:00'")},
	{declaration: "DATETIME(3)", filler: fillerDateTime, edges: edges("'1969-12-31 23:59:59.999'", "'9999-12-31 23:59:59.999'"), noKey: true},
	{declaration: "DATETIME(6)", filler: fillerDateTime,
		edges: edges("'1000-01-01 00:00:00.000001'", "'1969-12-31 23:59:59.999999'", "'1970-01-01 00:00:00'", "'9999-12-31 23:59:59.999999'")},
	{declaration: "TIMESTAMP", filler: fillerDateTime, edges: edges("'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'"), oddEdges: edges("0")},
	{declaration: "TIMESTAMP(4)", filler: fillerDateTime, edges: edges("'1970-01-01 00:00:01.0001'", "'2038-01-19 03:14:07.9999'")},
	{declaration: "TIME", filler: fillerTime, edges: edges("'-838:59:59'", "'00:00:00'", "'99:00:00'", "'838:59:59'")},
	{declaration: "TIME(6)", filler: fillerTime, edges: edges("'-00:00:00.000001'", "'00:00:00'", "'838:59:58.999999'"), noKey: true},

	{declaration: "CHAR(30)", filler: fillerText, edges: edges("''", "' a '", "REPEAT('😀', 30)")},
	{declaration: "VARCHAR(300)", filler: fillerText,
		edges: edges("''", "'seven77'", "'eight888'", `'a\t\n\\N\0"z '`, "REPEAT('😀', 300)", "REPEAT(_utf8mb4 0xF48FBFBF, 200)")},
	{declaration: "VARCHAR(30) CHARSET latin1", filler: "CONCAT('é', h)", edges: edges("''", "'€ÿ'", "_latin1 0x818D8F909D")},
	{declaration: "VARCHAR(30) CHARSET utf16", filler: fillerText, edges: edges("''", "'a😀漢'"), noKey: true},
	{declaration: "VARCHAR(30) CHARSET sjis", filler: "CONCAT('表', h)", edges: edges("''", "'ソ表ｱ'"), noKey: true},
	{declaration: "TINYTEXT", filler: fillerText, oddEdges: edges("''", "REPEAT('x', 255)")},
	{declaration: "TEXT", filler: fillerText, oddEdges: edges("''", "REPEAT('x', 65535)")},
	{declaration: "MEDIUMTEXT", filler: fillerText, oddEdges: edges("''", "REPEAT('é', 40000)")},
	{declaration: "LONGTEXT", filler: fillerText, oddEdges: edges("''", "'a'", "REPEAT('漢', 100000)")},
	{declaration: "ENUM('z', 'a', '', 'it''s')", filler: "1 + h % 4", edges: edges("1", "2", "3", "4")},
	{declaration: "SET('z', 'a', 'é')", filler: "h % 8", edges: edges("0", "1", "7")},
	{declaration: "JSON", filler: "JSON_OBJECT('n', i, 'f', h / 7e3, 's', " + fillerText + ")",
		oddEdges: edges("'null'", `'{"b": [1.0, -1e300, "<\\u00e9>"], "a": {}}'`, "JSON_ARRAY(REPEAT('x', 70000), 18446744073709551615)")},

	{declaration: "BINARY(16)", filler: fillerBytes, edges: edges("''", "0x01", "REPEAT(0xFF, 16)")},
	{declaration: "VARBINARY(300)", filler: fillerBytes, edges: edges("''", "0x00", "0x0000", "0x80", "REPEAT(0xFF, 300)")},
	{declaration: "TINYBLOB", filler: fillerBytes, oddEdges: edges("''", "REPEAT(0x00, 255)")},
	{declaration: "BLOB", filler: fillerBytes, oddEdges: edges("''", "REPEAT(0xFF, 65535)")},
	{declaration: "MEDIUMBLOB", filler: fillerBytes, oddEdges: edges("''", "REPEAT(0x00FF, 40000)")},
	// One value is larger than a packet of the protocol.
	{declaration: "LONGBLOB", filler: fillerBytes, oddEdges: edges("''", "0x00", "0x01", "0x02", "0x03", "REPEAT(0xFE, 17000000)")},
	{declaration: "GEOMETRY", filler: "POINT(i, h)", oddEdges: edges("POINT(0, 0)", "ST_GeomFromText('LINESTRING(0 0, 1.5 -2)', 3857)")},

	{declaration: "UUID", only: testbed.MariaDB, filler: "CONCAT(LEFT(MD5(i), 12), '4abc8', RIGHT(MD5(i), 15))", edges: edges(
		"'00000000-0000-0000-0000-000000000000'", "'123e4567-e89b-12d3-a456-426614174000'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'")},
	{declaration: "INET4", only: testbed.MariaDB, filler: "INET_NTOA(h)", edges: edges("'0.0.0.0'", "'192.0.2.0'", "'255.255.255.255'")},
	{declaration: "INET6", only: testbed.MariaDB, filler: "UNHEX(MD5(i))", edges: edges("'::'", "'2001:db8::'", "'::ffff:192.0.2.7'")},
}
