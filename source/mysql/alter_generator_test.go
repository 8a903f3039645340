package mysql

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// typeFamilies has types between which a change often keeps some values, and values that test it.
var typeFamilies = []struct {
	types, values []string
	text          bool
}{
	{
		types: strings.Split("BOOL|TINYINT(1)|TINYINT(1) UNSIGNED|TINYINT|TINYINT UNSIGNED|SMALLINT|SMALLINT UNSIGNED|MEDIUMINT|MIDDLEINT UNSIGNED|"+
			"INT|INT(3) ZEROFILL|INTEGER UNSIGNED|BIGINT|INT8 UNSIGNED|DECIMAL|DEC(5)|DECIMAL(20)|NUMERIC(12,2)|DECIMAL(14,4)|DECIMAL(14,4) UNSIGNED|"+
			"FIXED(38,10)|DECIMAL(45,10)|DECIMAL(50,10)|DECIMAL(50,12)|DECIMAL(50,10) ZEROFILL|YEAR|BIT|BIT(7)|BIT(8)|BIT(9)|SERIAL", "|"),
		values: []string{"0", "1", "-1", "100", "-1.23456", "1e30", "-1e30", "2024", "NULL"},
	},
	{
		types:  strings.Split("FLOAT|FLOAT(20)|FLOAT(30)|FLOAT(7,2)|FLOAT(9,3)|FLOAT UNSIGNED|REAL|DOUBLE|DOUBLE PRECISION|DOUBLE(12,4)|DOUBLE UNSIGNED", "|"),
		values: []string{"0", "-0e0", "0.1", "-1.23456789", "1e30", "1e300", "1e-40", "16777217", "NULL"},
	},
	{
		types: strings.Split("CHAR|CHAR(4)|CHARACTER(40)|VARCHAR(4)|VARCHAR(40)|CHAR VARYING(70)|VARCHAR(300)|VARCHAR(1000)|TINYTEXT|TEXT|TEXT(60)|"+
			"TEXT(100)|TEXT(20000)|MEDIUMTEXT|LONG|LONG VARCHAR|LONGTEXT", "|"),
		values: []string{"''", "'a'", "'ab  '", "' é漢👍'", "REPEAT('x', 300)", "REPEAT('é', 200)", "'007'", "NULL"},
		text:   true,
	},
	{
		types: strings.Split("BINARY|BINARY(4)|BINARY(9)|VARBINARY(4)|VARBINARY(300)|TINYBLOB|BLOB|BLOB(70000)|LONG VARBINARY|LONGBLOB|CHAR(4) BYTE|"+
			"NCHAR(5)|NATIONAL VARCHAR(9)|NVARCHAR(12) BINARY|VARCHAR(9) ASCII|VARCHAR(9) UNICODE|VARCHAR(400) COMPRESSED|TINYBLOB COMPRESSED", "|"),
		values: []string{"''", "'a'", "'a '", "x'6100'", "x'ff00fe'", "REPEAT('x', 300)", "NULL"},
	},
	{
		types: []string{
			"ENUM('a','b')", "ENUM('a','b','c')", "ENUM('a','b','c','é ','it''s','x\\\\y')", "ENUM('b','a')", "ENUM('a','A')", "ENUM('a','A','c')",
			"ENUM('2','1')", "ENUM('2','1','')", "ENUM('e','é')", "ENUM('e','é','漢')", "ENUM('a','b','👍')",
			"SET('a','b')", "SET('a','b','c','d','e','f','g','h','i')", "SET('b','a')", "SET('','a')", "SET('','a','b')",
		},
		values: []string{"0", "1", "2", "3", "NULL"},
		text:   true,
	},
	{
		types: strings.Split("DATE|DATETIME|DATETIME(3)|DATETIME(6)|TIMESTAMP|TIMESTAMP(2)|TIMESTAMP(6)|TIME|TIME(3)", "|"),
		values: []string{
			"'2024-02-29 23:59:59.987654'", "'0000-00-00'", "'2023-02-30'", "'2023-00-05'", "'0001-01-01'", "'-838:59:58.5'",
			"'2023-10-29 00:30:00'", "'2023-10-29 01:30:00'", "NULL",
		},
	},
	{
		types:  strings.Split("JSON|POINT|GEOMETRY|LINESTRING|POINT SRID 0|UUID|INET6|INET4", "|"),
		values: []string{`'{"b": 1.0,  "a": [1e2]}'`, "POINT(1, 2)", "'123e4567-e89b-12d3-a456-426655440000'", "'::1'", "'10.0.0.0'", "NULL"},
	},
}

// alterGenerator writes statements of which the server refuses a good part.
type alterGenerator struct {
	*rand.Rand
	names int
}

func (g *alterGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *alterGenerator) sometimes(oneIn int, choices ...string) string {
	if g.IntN(oneIn) > 0 {
		return ""
	}
	return " " + g.pick(choices...)
}

func (g *alterGenerator) newName() string {
	g.names++
	return quoteName(fmt.Sprint(g.pick("c", "Größe ", "select`"), g.names))
}

func (g *alterGenerator) settings() string {
	return fmt.Sprintf("SET time_zone = '%s', explicit_defaults_for_timestamp = %s, sql_mode = '%s'",
		g.pick("+00:00", "+05:45", "SYSTEM"), g.pick("ON", "ON", "ON", "OFF"),
		g.pick("", "", "STRICT_ALL_TABLES", "TRADITIONAL", "ANSI", "NO_BACKSLASH_ESCAPES", "PAD_CHAR_TO_FULL_LENGTH", "NO_ZERO_DATE,NO_ZERO_IN_DATE"))
}

func (g *alterGenerator) encoding() string {
	return g.pick("CHARSET latin1", "CHARACTER SET utf8", "CHARACTER SET 'utf8mb4'", "CHARSET utf16", "CHARSET cp1251", "CHARSET sjis",
		"CHARSET binary", "COLLATE utf8mb4_bin", "COLLATE utf8_unicode_ci", "CHARSET latin1 COLLATE latin1_german2_ci", "COLLATE uca1400_as_cs")
}

func (g *alterGenerator) definition(family int, column func() string) string {
	text := g.pick(typeFamilies[family].types...)
	if typeFamilies[family].text {
		text += g.sometimes(4, g.encoding(), g.encoding(), "BINARY")
	}
	if g.IntN(12) == 0 {
		text = g.pick("VARCHAR(60)", "TEXT") + fmt.Sprintf(" AS (LEFT(CONCAT(%s, '.'), 60)) ", column()) + g.pick("STORED", "VIRTUAL", "PERSISTENT")
	} else {
		text += g.sometimes(3, "NULL", "NULL", "NOT NULL", "DEFAULT NULL", "NULL DEFAULT NULL", "DEFAULT 1", "DEFAULT '1'", "DEFAULT (1 + 0)")
		text += g.sometimes(12, "UNIQUE", "NULL ON UPDATE CURRENT_TIMESTAMP", "AUTO_INCREMENT UNIQUE", "CHECK (1 < 2)")
	}
	return text + g.sometimes(12, "INVISIBLE") + g.sometimes(5, `COMMENT 'it''s \n\% é, 👍'`, "COMMENT 'AFTER'") +
		g.sometimes(4, "FIRST", "AFTER "+column(), "/*!50100 AFTER "+column()+" */", "/*M! FIRST */")
}

func familyOf(column codec.Column) int {
	if column.Charset == codec.BinaryCharset {
		return 3
	}
	switch column.Kind {
	case codec.Integer, codec.Decimal, codec.Year, codec.Bit:
		return 0
	case codec.Float, codec.Double:
		return 1
	case codec.Char, codec.Varchar, codec.Blob:
		return 2
	case codec.Enum, codec.Set:
		return 4
	case codec.Date, codec.DateTime, codec.Timestamp, codec.Time:
		return 5
	default:
		return 6
	}
}

// alter leaves the column id as it is, since rows are told apart by it.
func (g *alterGenerator) alter(table *source.Table, columns []codec.Column) string {
	column := func() string {
		return quoteName(strings.Replace(table.Fields[g.IntN(len(columns))].Name, "c", "C", g.IntN(2)))
	}
	var clauses []string
	for range 1 + g.IntN(3)*g.IntN(2) {
		at, family := g.IntN(len(columns)), g.IntN(len(typeFamilies))
		name, index := quoteName(table.Fields[at].Name), g.pick("i", "j", "functional_index")
		var clause string
		switch choice := g.IntN(20); {
		case choice < 2 && len(columns) < 8, len(columns) < 4, table.Fields[at].Name == "id" && len(columns) < 8:
			clause = "ADD" + g.sometimes(2, "COLUMN") + g.sometimes(20, "IF NOT EXISTS") + " " + g.newName() + " " + g.definition(family, column)
		case table.Fields[at].Name == "id":
			clause = "MODIFY id " + g.pick("INT", "BIGINT") + g.sometimes(2, "FIRST", "AFTER "+column())
		case choice < 11:
			clause = "MODIFY " + name + " " + g.definition(familyOf(columns[at]), column)
		case choice < 12:
			clause = "CHANGE " + name + " " + g.newName() + " " + g.definition(family, column)
		case choice < 14:
			clause = "DROP" + g.sometimes(2, "COLUMN") + g.sometimes(20, "IF EXISTS") + " " + name
		case choice < 15:
			clause = "RENAME COLUMN " + name + " TO " + g.pick(g.newName(), column())
		case choice < 17:
			clause = g.pick("ADD KEY "+index+" ("+column()+")", "ADD UNIQUE "+index+" ("+column()+")", "ADD INDEX "+index+" ((id + 1))",
				"DROP KEY "+index, "RENAME INDEX i TO j", "ALTER "+name+" SET DEFAULT 1")
		default:
			clause = g.pick("FORCE", "ENGINE = innodb", "COMMENT 'é\\t👍' ROW_FORMAT DYNAMIC", "DEFAULT "+g.encoding(), "CONVERT TO "+g.encoding())
		}
		clauses = append(clauses, clause)
	}
	return "ALTER TABLE t " + strings.Join(clauses, ", ") + g.sometimes(3, ", ALGORITHM = COPY")
}
