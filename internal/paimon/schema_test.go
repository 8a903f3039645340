package paimon

import (
	"encoding/json"
	"strings"
	"testing"
)

const javaSchema = `{"version":3,"id":2,"fields":[{"id":0,"name":"v","type":"VARBINARY(9)","description":"a note"},` +
	`{"id":3,"name":"k","type":"CHAR(5) NOT NULL"}],"highestFieldId":4,"partitionKeys":[],"primaryKeys":["k"],` +
	`"options":{"bucket":"4"},"comment":"c","timeMillis":7}`

func TestSchemaFile(t *testing.T) {
	var schema Schema
	if err := json.Unmarshal([]byte(javaSchema), &schema); err != nil {
		t.Fatal(err)
	}
	if keys := schema.KeyColumns(); len(keys) != 1 || keys[0] != 1 || schema.Buckets() != 4 {
		t.Errorf("key columns %v, %d buckets", keys, schema.Buckets())
	}
	want := strings.NewReplacer("VARBINARY(9)", "BYTES", "CHAR(5)", "STRING").Replace(javaSchema)
	if got, err := json.Marshal(schema); err != nil || string(got) != want {
		t.Errorf("written as %s, %v; want %s", got, err, want)
	}
}

func TestArrayInSchemaFile(t *testing.T) {
	var schema Schema
	theirs := strings.Replace(javaSchema, `"VARBINARY(9)"`, `{"type":"ARRAY NOT NULL","element":"VARCHAR(9) NOT NULL"}`, 1)
	if err := json.Unmarshal([]byte(theirs), &schema); err != nil || schema.CheckLayout() != nil {
		t.Fatal(err, schema.CheckLayout())
	}
	if got, err := json.Marshal(schema); err != nil || !strings.Contains(string(got), `"type":{"type":"ARRAY","element":"STRING"}`) {
		t.Errorf("written as %s, %v", got, err)
	}
	schema.PrimaryKeys = []string{"k", "v"}
	if err := schema.CheckLayout(); err == nil || !strings.Contains(err.Error(), `key column "v" has the type ARRAY<STRING>`) {
		t.Errorf("with an array in the key: error = %v", err)
	}
}

func TestUnusableSchemaIsRefused(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"version":3`, `"version":4`, "version 4"},
		{`"VARBINARY(9)"`, `{"type":"ARRAY","element":{"type":"ARRAY","element":"INT"}}`, `column "v"`},
		{`"VARBINARY(9)"`, `{"type":"MULTISET","element":"INT"}`, `column "v"`},
		{`"VARBINARY(9)"`, `{"type":"ARRAY","element":"TIME(9)"}`, "TIME(9)"},
		{`VARBINARY(9)`, `TIMESTAMP(9)`, "TIMESTAMP(9)"},
		{`["k"]`, `["gone"]`, `"gone"`},
		{`"id":3`, `"id":0`, "repeats"},
	} {
		err := json.Unmarshal([]byte(strings.Replace(javaSchema, c.old, c.new, 1)), new(Schema))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: error = %v; want one with %q", c.new, err, c.want)
		}
	}
}
