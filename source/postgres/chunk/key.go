package chunk

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// ordering is how an index sorts one column, as pg_index has it. The zero value stands for no index.
type ordering struct {
	Class, Collation, Options uint32
}

// The bits of ordering.Options.
const (
	descending = 1
	nullsFirst = 2
)

const orderingsQuery = `
SELECT i.indclass[n], i.indcollation[n], i.indoption[n]
FROM (
	SELECT i.* FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am am ON am.oid = c.relam
	WHERE i.indrelid = $1 AND am.amname = 'btree' AND i.indisvalid AND i.indpred IS NULL AND $2::text[] = ARRAY(
		SELECT a.attname::text FROM generate_series(0, i.indnkeyatts - 1) n
		LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n] ORDER BY n)
	ORDER BY i.indisprimary DESC, i.indisunique DESC, i.indexrelid LIMIT 1
) i, generate_series(0, i.indnkeyatts - 1) n
ORDER BY n`

// indexOrderings has an entry for each column of the key, or none if no B-tree has just those.
func (v visit) indexOrderings(ctx context.Context) ([]ordering, error) {
	names := make([]string, len(v.table.Key))
	for i, column := range v.table.Key {
		names[i] = v.table.Fields[column].Name
	}
	rows, err := v.conn.Query(ctx, orderingsQuery, v.native.OID, names)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ordering])
}

// keyColumn is the SQL that compares a column as its index does.
type keyColumn struct {
	// operand is the column, cast to the operators' type and with the index's collation.
	operand string
	// valueType is that of a parameter. It is no domain, whose checks an old row may fail.
	valueType uint32
	valueCast string
	// The operators go by the index's direction: in a descending one, before is "greater".
	before, upTo, equal, after string
	orderBy                    string
}

// operatorsQuery names operators with their schemas, since an extension's are not on the
// search path, where citext would silently get those of text. They come in the order of
// their B-tree strategies: <, <=, =, >=, >.
const operatorsQuery = `
SELECT base.oid, operand.oid, format_type(operand.oid, -1),
	coalesce((SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = k.coll), ''),
	ARRAY(SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
		FROM pg_amop a JOIN pg_operator o ON o.oid = a.amopopr
		WHERE a.amopfamily = c.opcfamily AND a.amoplefttype = c.opcintype AND a.amoprighttype = c.opcintype
		ORDER BY a.amopstrategy),
	coalesce(c.opcdefault AND c.opcintype <> operand.oid, false)
FROM unnest($1::oid[], $2::oid[], $3::oid[]) WITH ORDINALITY k (type, class, coll, n)
LEFT JOIN pg_opclass c ON c.oid = k.class
CROSS JOIN LATERAL (
	WITH RECURSIVE chain AS (
		SELECT oid, typbasetype FROM pg_type WHERE oid = k.type
		UNION ALL SELECT t.oid, t.typbasetype FROM chain JOIN pg_type t ON t.oid = chain.typbasetype)
	SELECT oid FROM chain WHERE typbasetype = 0) base
CROSS JOIN LATERAL (
	SELECT coalesce((SELECT oid FROM pg_type WHERE oid = c.opcintype AND typtype <> 'p'), base.oid) AS oid) operand
ORDER BY k.n`

// comparison is a row of operatorsQuery.
type comparison struct {
	BaseType, OperandType uint32
	OperandTypeSQL        string
	Collate               string
	Operators             []string
	// Generic says that the operators are the default for all enums, or all arrays, or the like.
	Generic bool
}

const btreeStrategies = 5

var errOrderGone = errors.New("a type, collation or operator class of its key is gone")

// keyColumns takes an ordering for each column of the key.
func (v visit) keyColumns(ctx context.Context, orderings []ordering) ([]keyColumn, error) {
	var types, classes, collations []uint32
	for i, o := range orderings {
		types = append(types, v.native.Columns[v.table.Key[i]].TypeOID)
		classes, collations = append(classes, o.Class), append(collations, o.Collation)
	}
	rows, err := v.conn.Query(ctx, operatorsQuery, types, classes, collations)
	if err != nil {
		return nil, err
	}
	comparisons, err := pgx.CollectRows(rows, pgx.RowToStructByPos[comparison])
	if err != nil {
		return nil, err
	}
	if len(comparisons) != len(orderings) {
		return nil, source.ChangedError(v.table.ID, errOrderGone)
	}
	key := make([]keyColumn, len(orderings))
	for i, c := range comparisons {
		o := orderings[i]
		if o.Class != 0 && len(c.Operators) != btreeStrategies || o.Collation != 0 && c.Collate == "" {
			return nil, source.ChangedError(v.table.ID, errOrderGone)
		}
		key[i] = c.keyColumn(v.column(v.table.Key[i]), types[i], o)
	}
	return key, nil
}

func (c comparison) keyColumn(name string, columnType uint32, o ordering) keyColumn {
	// Naming a type takes a right to its schema, so only what must be is cast.
	cast := func(from uint32) string {
		if from == c.OperandType {
			return c.Collate
		}
		return "::" + c.OperandTypeSQL + c.Collate
	}
	k := keyColumn{operand: name + cast(columnType), valueType: c.BaseType, valueCast: cast(c.BaseType), equal: "="}
	if o.Class == 0 {
		return k
	}
	k.before, k.upTo, k.equal, k.after = c.Operators[0], c.Operators[1], c.Operators[2], c.Operators[4]
	direction, nulls := " ASC", " NULLS LAST"
	if o.Options&descending != 0 {
		k.before, k.upTo, k.after, direction = c.Operators[4], c.Operators[3], c.Operators[0], " DESC"
	}
	if o.Options&nullsFirst != 0 {
		nulls = " NULLS FIRST"
	}
	k.orderBy = k.operand + " USING " + k.before + nulls
	if c.Generic {
		// Such operators need a domain cast, and the planner then misses that the index has the order.
		k.orderBy = name + c.Collate + direction + nulls
	}
	return k
}

func (k keyColumn) is(operator, value string) string { return k.operand + " " + operator + " " + value }

// equalTo gives a condition for each value, on the key's first columns.
func equalTo(key []keyColumn, values []string) []string {
	conditions := make([]string, len(values))
	for i, value := range values {
		conditions[i] = key[i].is(key[i].equal, value)
	}
	return conditions
}

func orderBy(key []keyColumn) string {
	terms := make([]string, len(key))
	for i, k := range key {
		terms[i] = k.orderBy
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}
