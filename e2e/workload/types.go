package workload

import "slices"

const textID = "VARCHAR(12)"

// A columnType is a declared type, with values that fit it.
type columnType struct {
	sql    string
	values []string
	wider  []string // types that hold every value unchanged; Postgres gets to them without a rewrite
	akin   []string // types of its family that change values, or may
	large  bool     // its default is an expression in MySQL
}

func list(items ...string) []string { return items }

func (g *Generator) typeNamed(sql string) columnType {
	return g.types[slices.IndexFunc(g.types, func(t columnType) bool { return t.sql == sql })]
}

const (
	grades     = "ENUM('low', 'mid', 'top')"
	moreGrades = "ENUM('low', 'mid', 'top', 'rare')"
	latin1     = "VARCHAR(20) CHARACTER SET latin1"
)

var mysqlTypes = []columnType{
	{sql: "TINYINT(1)", values: list("0", "1"), akin: list("TINYINT")},
	{sql: "TINYINT", values: list("-128", "0", "127"), wider: list("SMALLINT", "INT"), akin: list("TINYINT(1)", "INT UNSIGNED")},
	{sql: "SMALLINT", values: list("-32768", "7", "32767"), wider: list("INT", "BIGINT"), akin: list("TINYINT")},
	{sql: "INT", values: list("-2147483648", "42", "2147483647"), wider: list("BIGINT"), akin: list("SMALLINT", "INT UNSIGNED", "FLOAT")},
	{sql: "INT UNSIGNED", values: list("0", "4294967295"), wider: list("BIGINT", "BIGINT UNSIGNED"), akin: list("INT")},
	{sql: "BIGINT", values: list("-9223372036854775808", "5000000000"), akin: list("INT", "BIGINT UNSIGNED", "DOUBLE")},
	{sql: "BIGINT UNSIGNED", values: list("1", "18446744073709551615"), akin: list("BIGINT")},
	{sql: "DECIMAL(8,3)", values: list("-1.255", "0", "99999.999"), wider: list("DECIMAL(24,3)"), akin: list("DECIMAL(12,1)", "DECIMAL(50,5)")},
	{sql: "DECIMAL(12,1)", values: list("0.5", "-99999999999.9"), akin: list("DECIMAL(24,3)", "DECIMAL(8,3)", "INT")},
	{sql: "DECIMAL(24,3)", values: list("-0.001", "123456789012345678901.891"), akin: list("DECIMAL(8,3)", "DECIMAL(50,5)")},
	{sql: "DECIMAL(50,5)", values: list("1.5", "-1234567890123456789012345678901234567890.12345"), akin: list("DECIMAL(24,3)")},
	{sql: "FLOAT", values: list("1.2345678", "-16777215", "0"), akin: list("DOUBLE")},
	{sql: "DOUBLE", values: list("0.30000000000000004", "-1e300"), akin: list("FLOAT")},
	{sql: "BIT(5)", values: list("b'10001'", "b'0'"), akin: list("BIT(17)")},
	{sql: "BIT(17)", values: list("b'10000000100000011'", "b'1'"), akin: list("BIT(5)")},
	{sql: "CHAR(4)", values: list("'ab '", "''", "'漢字'"), akin: list("VARCHAR(10)", "BINARY(6)")},
	{sql: "VARCHAR(10)", values: list("'trail  '", "'007'", "'é漢'"), wider: list("VARCHAR(300)", "TEXT"), akin: list("CHAR(4)", latin1)},
	{sql: "VARCHAR(300)", values: list("'it''s'", "'a longer piece of text'"), wider: list("TEXT"), akin: list("VARCHAR(10)")},
	{sql: latin1, values: list("'crème €'", "'plain'"), akin: list("VARCHAR(300)", "VARBINARY(8)")},
	{sql: "TEXT", values: list("'note'", "REPEAT('long 😀', 300)", "''"), akin: list("VARCHAR(10)", "BLOB"), large: true},
	{sql: "BINARY(3)", values: list("0x41", "0x00ff00"), akin: list("BINARY(6)", "VARBINARY(8)")},
	{sql: "BINARY(6)", values: list("0x4142", "0x010203040506"), akin: list("BINARY(3)")},
	{sql: "VARBINARY(8)", values: list("0x00", "0x41fe2000"), wider: list("BLOB"), akin: list("BINARY(6)")},
	{sql: "BLOB", values: list("0x4100", "REPEAT(0xfe00, 500)"), akin: list("VARBINARY(8)"), large: true},
	{sql: "DATE", values: list("'2024-02-29'", "'1000-01-01'"), akin: list("DATETIME")},
	{sql: "DATETIME", values: list("'1969-12-31 23:59:59'", "'9999-12-31 00:00:01'"), wider: list("DATETIME(3)", "DATETIME(6)"), akin: list("DATE")},
	{sql: "DATETIME(3)", values: list("'2020-01-02 03:04:05.678'"), wider: list("DATETIME(6)"), akin: list("DATETIME", "TIMESTAMP(3) NULL")},
	{sql: "DATETIME(6)", values: list("'2020-01-02 03:04:05.999999'", "'1500-03-01 00:00:00.000001'"), akin: list("DATETIME(3)")},
	{sql: "TIMESTAMP(3) NULL", values: list("'2030-06-01 12:00:00.5'", "'1999-01-01 00:00:00'"), akin: list("DATETIME(3)")},
	{sql: "TIME", values: list("'-838:59:59'", "'12:00:00'"), akin: list("TIME(4)")},
	{sql: "TIME(4)", values: list("'-00:00:00.5001'", "'100:00:00'"), akin: list("TIME")},
	{sql: "YEAR", values: list("1901", "2155"), akin: list("SMALLINT")},
	{sql: grades, values: list("'low'", "'mid'", "'top'"), wider: list(moreGrades), akin: list("ENUM('TOP', 'new', 'low')")},
	{sql: moreGrades, values: list("'mid'", "'rare'"), akin: list(grades, "VARCHAR(10)")},
	{sql: "ENUM('TOP', 'new', 'low')", values: list("'TOP'", "'new'", "'low'"), akin: list(grades, "TINYINT")},
	{sql: "SET('x', 'y')", values: list("''", "'x,y'", "'y'"), wider: list("SET('x', 'y', 'z')"), akin: list("SET('y', 'x')")},
	{sql: "SET('x', 'y', 'z')", values: list("'z'", "'x,y,z'"), akin: list("SET('y', 'x')")},
	{sql: "SET('y', 'x')", values: list("'x,y'", "'x'"), akin: list("SET('x', 'y')")},
	{sql: "JSON", values: list(`'{"n": 1, "s": "x"}'`, `JSON_OBJECT('n', 2.50, 's', 'yy', 'pad', REPEAT('p', 200))`), akin: list("TEXT"), large: true},
}

// toasted is too long and too irregular to stay in its row.
const toasted = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 200) i)"

var postgresTypes = []columnType{
	{sql: "boolean", values: list("true", "false")},
	{sql: "smallint", values: list("-32768", "7"), akin: list("int", "bigint")},
	{sql: "int", values: list("-2147483648", "42", "0"), akin: list("bigint", "smallint", "real")},
	{sql: "bigint", values: list("5000000000", "-1"), akin: list("numeric", "float8")},
	{sql: "numeric(8,3)", values: list("-1.255", "99999.999"), wider: list("numeric(24,3)"), akin: list("numeric(12,1)", "numeric")},
	{sql: "numeric(12,1)", values: list("0.5", "-99999.9"), akin: list("numeric(24,3)", "int")},
	{sql: "numeric(24,3)", values: list("-0.001", "12345678901.891"), akin: list("numeric(12,1)", "numeric")},
	{sql: "numeric", values: list("17.68500", "-3"), akin: list("numeric(12,1)")},
	{sql: "real", values: list("1.2345678", "'NaN'"), akin: list("float8")},
	{sql: "float8", values: list("0.30000000000000004", "'-Infinity'"), akin: list("real")},
	{sql: "char(4)", values: list("'ab'", "'漢字'"), akin: list("char(9)", "text")},
	{sql: "char(9)", values: list("'abcdefg'", "''"), akin: list("char(4)")},
	{sql: "varchar(10)", values: list("'trail  '", "'é漢'"), wider: list("varchar(300)", "text"), akin: list("char(4)")},
	{sql: "varchar(300)", values: list("'it''s'", "'a longer piece of text'"), wider: list("text"), akin: list("varchar(10)")},
	{sql: "text", values: list("'note'", toasted, toasted+" || '!'", "''"), akin: list("varchar(10)"), large: true},
	{sql: "bytea", values: list(`'\x00ff'`, toasted+"::bytea"), large: true},
	{sql: "jsonb", values: list(`'{"n": 1.10}'`, "to_jsonb("+toasted+")"), akin: list("json"), large: true},
	{sql: "json", values: list(`'{"z": 1,   "a": 2}'`, "'null'"), akin: list("jsonb")},
	{sql: "uuid", values: list("'00000000-0000-0000-0000-000000000001'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'")},
	{sql: "date", values: list("'2024-02-29'", "'0001-01-01'"), akin: list("timestamp(3)")},
	{sql: "timestamp(3)", values: list("'1969-12-31 23:59:59.999'"), wider: list("timestamp"), akin: list("timestamptz", "date")},
	{sql: "timestamp", values: list("'2020-01-02 03:04:05.999999'", "'1500-03-01'"), akin: list("timestamp(3)", "timestamptz")},
	{sql: "timestamptz", values: list("'2030-06-01 12:00:00.5+05:45'"), akin: list("timestamp")},
	{sql: "interval", values: list("'1 year -2 days'", "'0.000001 seconds'")},
	{sql: "int[]", values: list("'{1,NULL,-3}'", "'{}'"), akin: list("bigint[]")},
	{sql: "bigint[]", values: list("'{5000000000}'", "'{7,8}'"), akin: list("text[]")},
	{sql: "text[]", values: list(`'{"a,b",NULL}'`, "ARRAY["+toasted+"]"), large: true},
	// These values stay valid whatever becomes of their types.
	{sql: "mood", values: list("enum_first(NULL::mood)", "enum_last(NULL::mood)")},
	{sql: "mood[]", values: list("ARRAY[enum_first(NULL::mood)]", "enum_range(NULL::mood)")},
	{sql: "pair", values: list(`jsonb_populate_record(NULL::pair, '{"a": 1, "b": "x y"}')`)},
}
