package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// A family is random tables that refer to each other, and random statements on them. Values come
// from small sets, so that most statements find a parent and many hit rows that have just changed.
type family struct {
	flavor testbed.Flavor
	tables []relative
}

// A relative has the key (id) or (id, part), a unique code, and columns that refer to others.
type relative struct {
	name string
	key  []familyColumn
	// refs has the referring columns that are not in the key.
	refs        []familyColumn
	foreignKeys []string
}

type familyColumn struct {
	name string
	kind familyKind
}

type familyKind struct {
	sqlType string
	value   func(*rand.Rand) string
}

const familyValues = 14

var (
	numberKind = familyKind{"INT", func(r *rand.Rand) string { return fmt.Sprint(r.IntN(familyValues)) }}
	partKind   = familyKind{"TINYINT", func(r *rand.Rand) string { return fmt.Sprint(r.IntN(2)) }}
	// The collation equates all spellings of a number.
	caseKind   = spelled("k", "K", "k", "K")
	accentKind = spelled("e", "E", "e", "E", "e", "é")
	keyKinds   = []familyKind{numberKind, numberKind, numberKind, caseKind, accentKind}
)

func spelled(letters ...string) familyKind {
	return familyKind{"VARCHAR(9) COLLATE utf8mb4_unicode_ci", func(r *rand.Rand) string {
		return fmt.Sprintf("'%s%d%s'", oneOf(r, letters...), r.IntN(familyValues), oneOf(r, "", "", " "))
	}}
}

func oneOf[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func namesOf(columns []familyColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func newFamily(r *rand.Rand, flavor testbed.Flavor, size int) *family {
	f := &family{flavor: flavor, tables: make([]relative, size)}
	for i := range f.tables {
		t := &f.tables[i]
		t.name, t.key = fmt.Sprint("t", i), []familyColumn{{"id", oneOf(r, keyKinds...)}}
		if i > 0 && r.IntN(3) == 0 { // its key begins with its parent's
			parent := f.tables[r.IntN(i)]
			if t.key = append([]familyColumn{}, parent.key...); len(t.key) == 1 {
				t.key = append(t.key, familyColumn{"part", partKind})
			}
			t.refer(t.key[:len(parent.key)], parent.name, parent.key, "CASCADE", "CASCADE")
		}
	}
	for i := range f.tables {
		for n := range r.IntN(2) + min(i, 1) {
			t, parent := &f.tables[i], f.tables[oneOf(r, max(0, i-1), r.IntN(size))]
			referenced := parent.key
			if r.IntN(6) == 0 {
				referenced = []familyColumn{{"code", numberKind}}
			}
			var columns []familyColumn
			for _, c := range referenced {
				columns = append(columns, familyColumn{fmt.Sprint("ref", n, "_", c.name), c.kind})
			}
			t.refs = append(t.refs, columns...)
			t.refer(columns, parent.name, referenced, oneOf(r, "CASCADE", "CASCADE", "SET NULL"), oneOf(r, "CASCADE", "CASCADE", "SET NULL"))
		}
	}
	return f
}

func (t *relative) refer(columns []familyColumn, parent string, referenced []familyColumn, onDelete, onUpdate string) {
	t.foreignKeys = append(t.foreignKeys, fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE %s ON UPDATE %s;\n",
		t.name, strings.Join(namesOf(columns), ", "), parent, strings.Join(namesOf(referenced), ", "), onDelete, onUpdate))
}

func (f *family) schema() string {
	var tables, keys strings.Builder
	for i, t := range f.tables {
		fmt.Fprintf(&tables, "CREATE TABLE %s (", t.name)
		for _, c := range append(t.key[:len(t.key):len(t.key)], t.refs...) {
			fmt.Fprintf(&tables, "%s %s, ", c.name, c.kind.sqlType)
		}
		if i%2 == 0 {
			tables.WriteString("twice INT AS (n * 2) VIRTUAL, thrice INT AS (n * 3) STORED, ")
		}
		fmt.Fprintf(&tables, `code INT UNIQUE, n INT DEFAULT 7, note TEXT, doc JSON,
			touched DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6), PRIMARY KEY (%s));`+"\n", strings.Join(namesOf(t.key), ", "))
		keys.WriteString(strings.Join(t.foreignKeys, ""))
	}
	return tables.String() + keys.String()
}

func (t relative) insert(r *rand.Rand, verb string) string {
	values := []string{"code = " + oneOf(r, "NULL", numberKind.value(r)), "doc = JSON_OBJECT('pad', REPEAT('x', 200), 'n', 0)"}
	for _, c := range t.key {
		values = append(values, c.name+" = "+c.kind.value(r))
	}
	for _, c := range t.refs {
		if r.IntN(8) > 0 {
			values = append(values, c.name+" = "+c.kind.value(r))
		}
	}
	return fmt.Sprintf("%s INTO %s SET %s", verb, t.name, strings.Join(values, ", "))
}

func (f *family) statement(r *rand.Rand) string {
	t := oneOf(r, f.tables...)
	where := " WHERE id = " + t.key[0].kind.value(r)
	set := func(c familyColumn) string {
		return "UPDATE " + t.name + " SET " + c.name + " = " + c.kind.value(r) + where
	}
	switch choice := r.IntN(40); {
	case choice < 1:
		return "DELETE FROM " + t.name + where
	case choice < 2:
		return t.insert(r, "REPLACE")
	case choice < 6:
		return set(oneOf(r, t.key...))
	case choice < 7:
		return set(familyColumn{"code", numberKind})
	case choice < 11 && len(t.refs) > 0:
		return set(oneOf(r, t.refs...))
	case choice < 14:
		return "UPDATE " + t.name + " SET " + oneOf(r, "n = n + 1", "note = MD5(n)", "doc = JSON_SET(doc, '$.n', "+numberKind.value(r)+")") + where
	default:
		return t.insert(r, "INSERT")
	}
}

// transaction starts with the session's settings. Only with omits does it leave values out of the log.
func (f *family) transaction(r *rand.Rand, omits bool) []string {
	settings := "SET foreign_key_checks = " + fmt.Sprint(min(r.IntN(30), 1))
	if omits {
		settings += ", binlog_row_image = " + oneOf(r, "FULL", "MINIMAL", "MINIMAL", "NOBLOB")
		if f.flavor == testbed.MySQL {
			settings += ", binlog_row_value_options = " + oneOf(r, "''", "PARTIAL_JSON")
		}
	}
	var body []string
	for range 1 + r.IntN(6) {
		body = append(body, f.statement(r))
	}
	if r.IntN(20) == 0 {
		return append(append([]string{settings, "XA START 'x'"}, body...), "XA END 'x'", "XA PREPARE 'x'", oneOf(r, "XA COMMIT 'x'", "XA ROLLBACK 'x'"))
	}
	return append(append([]string{settings, "BEGIN"}, body...), "COMMIT")
}
