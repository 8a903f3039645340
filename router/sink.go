package router

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// SinkName is the table that mirrors a source table. Two sources never get the same one.
func SinkName(namespace, name string) paimon.TableName {
	return paimon.TableName{Database: paimon.EscapeTableName(namespace), Table: paimon.EscapeTableName(name)}
}

// RenamedColumns maps the source columns that Paimon cannot name to their names in the sink.
func RenamedColumns(fields []row.Field) map[string]string {
	var renamed map[string]string
	for _, field := range fields {
		if name := paimon.EscapeColumnName(field.Name); name != field.Name {
			if renamed == nil {
				renamed = map[string]string{}
			}
			renamed[field.Name] = name
		}
	}
	return renamed
}

// SinkSchema has the columns and the key that mirror a source table's. previous, which may be
// nil, is the sink's present schema: a column that stays as it is keeps its field id.
func SinkSchema(fields []row.Field, key []int, previous *paimon.Schema) *paimon.Schema {
	// Field ids start at 1, since Parquet files cannot carry the id 0.
	schema := &paimon.Schema{}
	var existing []paimon.Field
	if previous != nil {
		schema.HighestFieldID, existing = previous.HighestFieldID, previous.Fields
	}
	for _, field := range fields {
		field.Name = paimon.EscapeColumnName(field.Name)
		same := slices.IndexFunc(existing, func(old paimon.Field) bool { return old.Name == field.Name && old.Type == field.Type })
		if same >= 0 {
			schema.Fields = append(schema.Fields, paimon.Field{ID: existing[same].ID, Field: field})
		} else {
			schema.HighestFieldID++
			schema.Fields = append(schema.Fields, paimon.Field{ID: schema.HighestFieldID, Field: field})
		}
	}
	for _, column := range key {
		schema.PrimaryKeys = append(schema.PrimaryKeys, schema.Fields[column].Name)
	}
	return schema
}

// BucketsFor is the bucket count for a table of the given size: about 1 GB each.
func BucketsFor(tableBytes int64) int {
	const bucketBytes = 1 << 30
	return int(max(1, (tableBytes+bucketBytes/2)/bucketBytes))
}
