package testbed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// A mapping is one line of the manual's type table. The server does the rendering, so the oracle
// shares no decoding with the daemon.
type mapping struct {
	paimonType string
	expression string // SQL, with %s for the column
	cell       func(*mysql.FieldValue) string
}

var columnType = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:,(\d+))?\))?`)

var integerTypes = map[string]struct{ signed, unsigned string }{
	"tinyint":   {"TINYINT", "SMALLINT"},
	"smallint":  {"SMALLINT", "INT"},
	"mediumint": {"INT", "INT"},
	"int":       {"INT", "BIGINT"},
	"bigint":    {"BIGINT", "DECIMAL(20, 0)"},
	"year":      {"INT", "INT"},
}

// mapType takes a type as SHOW COLUMNS prints it.
func mapType(declared string) (mapping, error) {
	parts := columnType.FindStringSubmatch(declared)
	name := parts[1]
	size, _ := strconv.Atoi(parts[2]) // 0 if absent
	scale, _ := strconv.Atoi(parts[3])

	if declared == "tinyint(1)" || declared == "bit(1)" {
		return asText("BOOLEAN", "ELT((%s <> 0) + 1, 'FALSE', 'TRUE')", strings.ToLower), nil
	}
	if integer, ok := integerTypes[name]; ok {
		if strings.Contains(declared, "unsigned") {
			return asNumber(integer.unsigned), nil
		}
		return asNumber(integer.signed), nil
	}
	if name == "decimal" && size <= 38 {
		return asNumber(fmt.Sprintf("DECIMAL(%d, %d)", size, scale)), nil
	}
	switch name {
	case "float": // its own text has six digits, but as a DOUBLE it prints every bit
		return mapping{"FLOAT", "CAST(%s AS DOUBLE)", func(v *mysql.FieldValue) string { return floatCell(float32(v.AsFloat64())) }}, nil
	case "double":
		return mapping{"DOUBLE", "CAST(%s AS DOUBLE)", func(v *mysql.FieldValue) string { return doubleCell(v.AsFloat64()) }}, nil
	case "date":
		return asTime("DATE", time.DateOnly, time.DateOnly), nil
	case "datetime":
		return asTime(fmt.Sprintf("TIMESTAMP(%d)", size), time.DateTime, timestampLayout), nil
	case "timestamp":
		return asTime(fmt.Sprintf("TIMESTAMP(%d) WITH LOCAL TIME ZONE", size), time.DateTime, timestampLayout), nil
	case "bit":
		return asText("BYTES", fmt.Sprintf("LPAD(HEX(%%s + 0), %d, '0')", (size+7)/8*2), strings.ToLower), nil
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector", "geometry", "point", "linestring",
		"polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection", "geometrycollection":
		return asText("BYTES", "HEX(%s)", strings.ToLower), nil
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "json", "enum", "set", "time", "decimal",
		"uuid", "inet4", "inet6":
		return asText("STRING", "CONVERT(%s USING utf8mb4)", stringCell), nil
	}
	return mapping{}, fmt.Errorf("the oracle does not know the type %s", declared)
}

func asText(paimonType, expression string, cell func(string) string) mapping {
	return mapping{paimonType, expression, func(v *mysql.FieldValue) string { return cell(string(v.AsString())) }}
}

// asNumber drops the padding of ZEROFILL and YEAR.
func asNumber(paimonType string) mapping {
	return asText(paimonType, "CONCAT(%s)", func(text string) string {
		for len(text) > 1 && text[0] == '0' && text[1] != '.' {
			text = text[1:]
		}
		return text
	})
}

// asTime makes NULL of a day that the calendar lacks.
func asTime(paimonType, serverLayout, cellLayout string) mapping {
	return asText(paimonType, "CONCAT(%s)", func(text string) string {
		at, err := time.Parse(serverLayout, text)
		if err != nil {
			return Null
		}
		return at.Format(cellLayout)
	})
}
