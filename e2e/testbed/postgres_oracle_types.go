package testbed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var postgresType = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:,(-?\d+))?\))?(.*)`)

// mapType applies the manual's type table. It returns the Paimon type, and SQL that makes the whole
// cell of a value, so that the server does all the rendering.
func (p PostgresSession) mapType(typeID, modifier, value string) (paimonType, cell string, err error) {
	rows, err := p.Query(fmt.Sprintf(`SELECT typbasetype, typtypmod, (SELECT e.oid FROM pg_type e WHERE e.typarray = t.oid),
		format_type(oid, %s) FROM pg_type t WHERE oid = %s`, modifier, typeID))
	if err != nil {
		return "", "", err
	}
	base, baseModifier, element, declared := rows[0][0], rows[0][1], rows[0][2], rows[0][3]
	switch {
	case base != "0":
		return p.mapType(base, baseModifier, value)
	case element != "":
		if paimonType, cell, err = p.mapType(element, modifier, "element"); err != nil {
			return "", "", err
		}
		paimonType = "ARRAY<" + paimonType + ">"
		cell = fmt.Sprintf(`'[' || array_to_string(ARRAY(SELECT replace(%s, ';', '\;') || ';'
			FROM (SELECT unnest(%s) AS element) AS elements), '') || ']'`, cell, value)
	default:
		paimonType, cell = mapPostgresScalar(declared)
		cell = strings.ReplaceAll(cell, "@", value)
	}
	// IS NULL would also be true of a composite whose fields are NULL.
	return paimonType, fmt.Sprintf("coalesce(CASE num_nulls(%s) WHEN 0 THEN %s END, '%s')", value, cell, Null), nil
}

// mapPostgresScalar takes a type as format_type prints it. In the SQL, @ stands for the value.
func mapPostgresScalar(declared string) (paimonType, cell string) {
	var name, zone, sizeText string
	var size, scale int
	if parts := postgresType.FindStringSubmatch(declared); parts != nil { // nil for a quoted name
		name, sizeText, zone = parts[1], parts[2], parts[4]
		size, _ = strconv.Atoi(sizeText) // 0 if absent
		scale, _ = strconv.Atoi(parts[3])
	}
	digits := max(size, scale, size-scale) // the scale may exceed the size, or be negative
	switch {
	case name == "smallint", name == "bigint", name == "boolean":
		return strings.ToUpper(name), "@::text"
	case name == "integer":
		return "INT", "@::text"
	case name == "oid":
		return "BIGINT", "@::text"
	case name == "real":
		return "FLOAT", "encode(float4send(CASE @ WHEN 'NaN' THEN 'NaN' ELSE @::float4 END), 'hex')"
	case name == "double":
		return "DOUBLE", "encode(float8send(CASE @ WHEN 'NaN' THEN 'NaN' ELSE @::float8 END), 'hex')"
	case name == "numeric" && size > 0 && digits <= 38:
		return fmt.Sprintf("DECIMAL(%d, %d)", digits, max(scale, 0)), "nullif(@::text, 'NaN')"
	case name == "bytea":
		return "BYTES", "encode(@, 'hex')"
	case name == "date":
		return "DATE", "greatest('0001-01-01', least(@::date, '9999-12-31'))::text"
	case name == "timestamp":
		if sizeText == "" {
			size = 6
		}
		paimonType = fmt.Sprintf("TIMESTAMP(%d)", size)
		if zone == " with time zone" {
			paimonType += " WITH LOCAL TIME ZONE"
		}
		return paimonType, `to_char(greatest('0001-01-01', least(@::timestamp, '9999-12-31 23:59:59.` +
			strings.Repeat("9", size) + `0')), 'YYYY-MM-DD"T"HH24:MI:SS.US')`
	}
	// Unlike a cast, format keeps what the type's output has, such as the padding of char(n).
	return "STRING", `replace(replace(replace(format('%s', @) COLLATE "C", '\', '\\'), E'\t', '\t'), E'\n', '\n')`
}
