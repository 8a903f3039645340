package paimon

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// DatabaseSuffix ends the name of a database's folder.
const DatabaseSuffix = ".db"

// TableName names a table in a warehouse. Both parts are already escaped.
type TableName struct {
	Database string `json:"database"`
	Table    string `json:"table"`
	// Private is the folder of a table that only its pipeline uses, and that no catalog service knows.
	Private string `json:"private,omitempty"`
}

// ParseTableName is the inverse of TableName.String.
func ParseTableName(text string) (TableName, error) {
	database, table, _ := strings.Cut(text, ".")
	if database == "" || table == "" {
		return TableName{}, fmt.Errorf("%q is not a table name; write it as database.table", text)
	}
	if strings.ContainsFunc(database+table, unsafeInTableName) {
		return TableName{}, fmt.Errorf("%q has characters that a Paimon table name cannot hold; in the warehouse it would be %s.%s",
			text, EscapeDatabaseName(database), EscapeTableName(table))
	}
	return TableName{Database: database, Table: table}, nil
}

// String gives "database.table", after the folder of a private table.
func (t TableName) String() string { return t.folder() + t.Database + "." + t.Table }

// Compare orders tables by their folders.
func (t TableName) Compare(other TableName) int { return strings.Compare(t.Path(), other.Path()) }

func (t TableName) folder() string {
	if t.Private == "" {
		return ""
	}
	return t.Private + "/"
}

// Path is the table's folder in the warehouse.
func (t TableName) Path() string { return t.folder() + t.Database + DatabaseSuffix + "/" + t.Table }

// DataPath is the place of a data or changelog file. schema is any with the file's partitioning,
// and may be nil for a bucket without a partition. A partition that Schema.PartitionPath refuses
// gives a place where nothing is ever written.
func (t TableName) DataPath(schema *Schema, bucket Bucket, fileName string) string {
	path, err := t.dataPath(schema, bucket, fileName)
	if err != nil {
		return t.Path() + "/invalid-partition/" + fileName
	}
	return path
}

func (t TableName) dataPath(schema *Schema, bucket Bucket, fileName string) (string, error) {
	folder := t.Path()
	if bucket.Partition != "" || schema != nil && len(schema.PartitionKeys) > 0 {
		partition, err := cmp.Or(schema, &Schema{}).PartitionPath(bucket.Partition)
		if err != nil {
			return "", fmt.Errorf("table %s: %w", t, err)
		}
		folder += "/" + partition
	}
	return folder + "/bucket-" + strconv.Itoa(bucket.Number) + "/" + fileName, nil
}

// ManifestPath is the place of a manifest or a manifest list.
func (t TableName) ManifestPath(fileName string) string { return t.Path() + "/manifest/" + fileName }

// IndexPath is the place of an index file.
func (t TableName) IndexPath(fileName string) string { return t.Path() + "/index/" + fileName }

// unsafeInTableName has what separates paths or names, selects a system table ($), or ends a
// path in the URIs that readers build.
func unsafeInTableName(r rune) bool {
	return r < ' ' || r == 0x7f || strings.ContainsRune(`./\$:%?#`, r)
}

var (
	escapeStart = regexp.MustCompile(`^_x00[0-7][0-9A-F]`)
	escape      = regexp.MustCompile(`_x00[0-7][0-9A-F]_`)
)

// EscapeTableName maps a database's or a table's name to one that Paimon can hold. Each control
// character and each of . / \ $ : % ? # becomes _xHHHH_, its code in hex. So does an underscore
// that would be mistaken for the start of such an escape.
func EscapeTableName(name string) string {
	var escaped strings.Builder
	for i := range len(name) {
		if c := name[i]; unsafeInTableName(rune(c)) || c == '_' && escapeStart.MatchString(name[i:]) {
			fmt.Fprintf(&escaped, "_x%04X_", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// EscapeDatabaseName is EscapeTableName, which also keeps clear of the database in which Paimon has its system tables.
func EscapeDatabaseName(name string) string {
	if name == "sys" {
		return "_x0073_ys"
	}
	return EscapeTableName(name)
}

// reservedColumn matches Paimon's reserved names after any number of underscores.
var reservedColumn = regexp.MustCompile(`^_*(_KEY_|(rowkind|_LEVEL|_ROW_ID|_SEQUENCE_NUMBER|_VALUE_KIND)$)`)

func isRefusedColumn(name string) bool {
	bare := strings.TrimLeft(name, "_")
	return reservedColumn.MatchString(name) || bare != "" && IsBlank([]byte(bare))
}

// EscapeColumnName puts an underscore before a name that Paimon refuses: one such as rowkind, or of white space alone.
// So that no two columns collide, such a name with underscores before it gains one too.
func EscapeColumnName(name string) string {
	if isRefusedColumn(name) {
		return "_" + name
	}
	return name
}
