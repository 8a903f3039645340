package paimon

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestEscapedNames(t *testing.T) {
	for name, want := range map[string]string{
		"Orders": "Orders", "line-items 2": "line-items 2", "订单": "订单", "sales_x2024": "sales_x2024", "rowkind": "rowkind",
		"a.b": "a_x002E_b", "..": "_x002E__x002E_", "a/b$c\n": "a_x002F_b_x0024_c_x000A_", "a_x002E_b": "a_x005F_x002E_b",
	} {
		if got := EscapeTableName(name); got != want {
			t.Errorf("EscapeTableName(%q) = %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]string{
		"a.b": "a.b", "100%?": "100%?", "_id": "_id", "RowKind": "RowKind", "rowkinds": "rowkinds", "LEVEL": "LEVEL", "KEY_x": "KEY_x",
		"rowkind": "_rowkind", "_rowkind": "__rowkind", "_LEVEL": "__LEVEL", "_KEY_id": "__KEY_id", "_VALUE_KIND": "__VALUE_KIND",
		"_": "_", " a": " a", " ": "_ ", "_ ": "__ ", "\t\u3000": "_\t\u3000",
	} {
		if got := EscapeColumnName(name); got != want {
			t.Errorf("EscapeColumnName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestEscapingIsReversible(t *testing.T) {
	pieces := []string{"_", "_", "x", "x002E", "x005F", "00", "2E", ".", "/", "$", "é", "rowkind", "KEY_", "LEVEL", "\n", "sys", "x0073_ys"}
	rng := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		name := ""
		for range 1 + rng.IntN(6) {
			name += pieces[rng.IntN(len(pieces))]
		}
		table := TableName{Database: EscapeDatabaseName(name), Table: EscapeTableName(name)}
		if parsed, err := ParseTableName(table.String()); err != nil || parsed != table || unescapeTableName(table.Table) != name ||
			unescapeTableName(table.Database) != name || table.Database == "sys" {
			t.Fatalf("table %q became %q, parsed as %q, %v", name, table.Table, parsed, err)
		}
		column := EscapeColumnName(name)
		if unescapeColumnName(column) != name || column == "rowkind" || column == "_LEVEL" || strings.HasPrefix(column, "_KEY_") {
			t.Fatalf("column %q became %q", name, column)
		}
	}
}

func TestParseTableNameRefusals(t *testing.T) {
	for _, text := range []string{"", "orders", ".a", "a.", "a.b.c", "a./b", "a.b$files"} {
		if table, err := ParseTableName(text); err == nil {
			t.Errorf("ParseTableName(%q) = %v", text, table)
		}
	}
}

// unescapeTableName is the inverse of EscapeTableName and EscapeDatabaseName.
func unescapeTableName(name string) string {
	return escape.ReplaceAllStringFunc(name, func(match string) string {
		code, _ := strconv.ParseUint(match[2:6], 16, 8) // the pattern admits only hex
		return string(rune(code))
	})
}

// unescapeColumnName is the inverse of EscapeColumnName.
func unescapeColumnName(name string) string {
	if rest, ok := strings.CutPrefix(name, "_"); ok && isRefusedColumn(rest) {
		return rest
	}
	return name
}
