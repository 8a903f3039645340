package e2e_test

// postgresUserTypes defines the types of postgresTypes that are not built in.
const postgresUserTypes = `CREATE EXTENSION hstore; CREATE EXTENSION citext;
	CREATE TYPE mood AS ENUM ('z', 'a', '', 'it''s');
	CREATE TYPE parcel AS (label text, sent date, sizes int[]);
	CREATE DOMAIN price AS numeric(8, 2); CREATE DOMAIN net_price AS price; CREATE DOMAIN scores AS int[];
`

const (
	postgresText    = "left(md5(i::text), (h % 20)::int) || (ARRAY['', 'é', '漢'])[1 + h % 3]"
	postgresBytes   = "substr(sha256(int4send(i)), 1, (h % 17)::int)"
	postgresDate    = "date '1900-01-01' + (h % 80000)::int"
	postgresInstant = "timestamp '1940-01-01' + h * interval '1.000001 s'"
)

var (
	farTimes     = edges("'infinity'", "'-infinity'", "'0044-03-15 BC'", "'20245-03-04'")
	floatWords   = edges("'NaN'", "'Infinity'", "'-Infinity'", "'-0'")
	wholeSeconds = edges("'0001-01-01'", "'1582-10-10 12:00'", "'1969-12-31 23:59:59'", "'9999-12-31 23:59:59'")
	microseconds = edges("'0001-01-01'", "'1969-12-31 23:59:59.999999'", "'2262-04-12 00:00:00.000001'", "'9999-12-31 23:59:59.999999'")
)

var postgresTypes = []columnType{
	{declaration: "boolean", filler: "h % 2 = 0", edges: edges("false", "true")},
	{declaration: "smallint", filler: "h % 65536 - 32768", edges: edges("-32768", "-1", "32767")},
	{declaration: "integer", filler: "h - 2147483648", edges: edges("-2147483648", "-1", "2147483647")},
	{declaration: "bigint", filler: "(h - 2147483648) * h", edges: edges("-9223372036854775808", "-1", "9223372036854775807")},
	{declaration: "oid", filler: "h", edges: edges("'0'", "'2147483648'", "'4294967295'")},
	{declaration: "real", filler: "h / 7e3", edges: edges("'-3.4028235e38'", "'1e-45'", "'0.1'"), oddEdges: floatWords},
	{declaration: "double precision", filler: "h / 7e3", edges: edges("'-1.7976931348623157e308'", "'5e-324'", "'0.1'"), oddEdges: floatWords},

	{declaration: "numeric(9, 2)", filler: "h / 1e3 - 2e6", edges: edges("-9999999.99", "0", "0.01"), oddEdges: edges("'NaN'")},
	{declaration: "numeric(18, 0)", filler: "h * i", edges: edges("-999999999999999999", "0", "999999999999999999")},
	{declaration: "numeric(38, 10)", filler: "h * -1e17 / 7", edges: edges("-9999999999999999999999999999.9999999999", "0", "1e-10")},
	{declaration: "numeric(5, -2)", filler: "h % 9000000", edges: edges("-9999900", "0", "100")},
	{declaration: "numeric(3, 5)", filler: "h % 999 / 1e5", edges: edges("-0.00999", "0", "0.00001")},
	{declaration: "numeric(39, 2)", filler: "h * 1e25 / 7", edges: edges("-1e36", "0", "0.01"), oddEdges: edges("'NaN'")},
	{declaration: "numeric", filler: "h / 7.0", edges: edges("1e-45", "1.500", "-1e60"), oddEdges: floatWords},
	{declaration: "money", filler: "h / 100.0", edges: edges("'-92233720368547758.08'", "'0'", "'1234.5'")},

	{declaration: "date", filler: postgresDate, edges: edges("'0001-01-01'", "'1582-10-10'", "'1969-12-31'", "'9999-12-31'"), oddEdges: farTimes},
	{declaration: "timestamp", filler: postgresInstant, edges: microseconds, oddEdges: farTimes},
	{declaration: "timestamp(0)", filler: postgresInstant, edges: wholeSeconds, oddEdges: farTimes},
	{declaration: "timestamptz", filler: postgresInstant, edges: microseconds, oddEdges: farTimes},
	{declaration: "timestamptz(3)", filler: postgresInstant, edges: wholeSeconds, oddEdges: farTimes},
	{declaration: "time", filler: postgresInstant, edges: edges("'00:00'", "'23:59:59.999999'", "'24:00'")},
	{declaration: "timetz", filler: "(" + postgresInstant + ")::time", edges: edges("'00:00-15:59'", "'12:00:00.5+05:45'")},
	{declaration: "interval", filler: "h * interval '1.5 s'", edges: edges("'-178000000 years'", "'0'", "'1 year -2 days 03:00:00.000001'")},

	{declaration: "text", filler: postgresText, edges: edges("''", `'\N'`, "'a '", "'A'", `E'\t\n\\'`, "'😀'"), oddEdges: edges("repeat('漢', 100000)")},
	{declaration: "varchar(30)", filler: postgresText, edges: edges("''", "'NULL'", "'é'")},
	{declaration: "char(22)", filler: postgresText, edges: edges("''", "' a'", "'漢'")},
	{declaration: `"char"`, filler: "chr((65 + h % 26)::int)", oddEdges: edges("''", "'a'")},
	{declaration: "name", filler: postgresText, edges: edges("''", "'a'")},
	{declaration: "citext", filler: postgresText, edges: edges("'a'", "'B'", "'c'")},
	{declaration: "bytea", filler: postgresBytes, edges: edges("''", `'\x00'`, `'\x0000'`, `'\x5c80ff'`), oddEdges: edges("repeat('ab', 2000000)::bytea")},
	{declaration: "bit(9)", filler: "h", edges: edges("B'000000000'", "B'100000001'")},
	{declaration: "varbit", filler: "h::bit(11)", edges: edges("B''", "B'0'", "B'00'")},
	{declaration: "uuid", filler: "md5(i::text)", edges: edges("'00000000-0000-0000-0000-000000000000'", "'FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF'")},
	{declaration: "json", filler: "json_build_object('n', i, 's', " + postgresText + ")", oddEdges: edges("'null'", `'{"z": 1,  "z": "\u0000"}'`)},
	{declaration: "jsonb", filler: "jsonb_build_array(h / 7e3, " + postgresText + ")", oddEdges: edges("'null'", `'{"b": 1e400, "a": "<\u00e9>"}'`)},
	{declaration: "inet", filler: "inet '0.0.0.0' + h", edges: edges("'192.0.2.1'", "'192.0.2.1/24'", "'2001:db8::1'")},
	{declaration: "point", filler: "point(i, h / 7e3)", oddEdges: edges("'(0.30000000000000004,-Infinity)'")},
	{declaration: "tsvector", filler: "md5(i::text)", oddEdges: edges("''", "'red:1A fox:2'")},
	{declaration: "int4range", filler: "int4range(-i, i)", edges: edges("'empty'", "'(,)'", "'[1,5]'")},
	{declaration: "tstzrange", filler: "tstzrange(" + postgresInstant + ", NULL)", oddEdges: edges("'[2024-01-01 10:00+02,infinity)'")},
	{declaration: "hstore", filler: "hstore('k', " + postgresText + ")", oddEdges: edges("''", "'k=>NULL'")},
	{declaration: "mood", filler: "(enum_range(NULL::mood))[1 + h % 4]", edges: edges("'z'", "'a'", "''", "'it''s'")},
	{declaration: "parcel", filler: "ROW(" + postgresText + ", " + postgresDate + ", ARRAY[i])", oddEdges: edges("'(,,)'")},
	{declaration: "net_price", filler: "h % 1000000 / 1e2", edges: edges("-999999.99", "0")},

	{declaration: "boolean[]", filler: "ARRAY[h % 2 = 0, NULL]", oddEdges: edges("'{}'", "'{NULL}'")},
	{declaration: "smallint[]", filler: "ARRAY[h % 32768]", oddEdges: edges("'{-32768,NULL}'")},
	{declaration: "integer[]", filler: "array_fill(i, ARRAY[(h % 5)::int])", oddEdges: edges("'{}'", "'[0:1]={7,8}'", "'{{1,2},{NULL,4}}'")},
	{declaration: "bigint[]", filler: "ARRAY[h, NULL, -h]", oddEdges: edges("array_fill(-1, ARRAY[100000])")},
	{declaration: "real[]", filler: "ARRAY[h / 7e3]", oddEdges: edges("'{NaN,-0,Infinity,NULL}'")},
	{declaration: "double precision[]", filler: "ARRAY[h / 7e3]", oddEdges: edges("'{NaN,-0,-Infinity,5e-324}'")},
	{declaration: "numeric(20, 4)[]", filler: "ARRAY[h / 7e3, -h]", oddEdges: edges("'{NaN,NULL,-0.0001}'")},
	{declaration: "date[]", filler: "ARRAY[" + postgresDate + "]", oddEdges: edges("'{infinity,NULL,0001-01-01}'")},
	{declaration: "timestamp(3)[]", filler: "ARRAY[" + postgresInstant + "]", oddEdges: edges("'{infinity,NULL}'")},
	{declaration: "timestamptz[]", filler: "ARRAY[" + postgresInstant + "]", oddEdges: edges(`'{-infinity,"1969-12-31 23:59:59.999999"}'`)},
	{declaration: "text[]", filler: "ARRAY[" + postgresText + ", 'x']", oddEdges: edges("'{}'", "ARRAY['']", `ARRAY['NULL', NULL, '\N', 'a;b', '{"c",}', E'\n']`)},
	{declaration: "bytea[]", filler: "ARRAY[" + postgresBytes + "]", oddEdges: edges(`ARRAY['', '\x5c22', NULL]::bytea[]`)},
	{declaration: "box[]", filler: "ARRAY[box(point(0, 0), point(i, h)), NULL]", oddEdges: edges("'{(1,1),(0,0);(3,3),(2,2)}'")},
	{declaration: "mood[]", filler: "enum_range(NULL::mood)", oddEdges: edges(`'{"",NULL}'`)},
	{declaration: "parcel[]", filler: "ARRAY[ROW('a b', NULL, ARRAY[i, i])::parcel]", oddEdges: edges(`'{"(,,)",NULL}'`)},
	{declaration: "price[]", filler: "ARRAY[h % 1000]", oddEdges: edges("'{0.01,NULL}'")},
	{declaration: "scores", filler: "ARRAY[i, -i]", oddEdges: edges("'{}'")},
}
