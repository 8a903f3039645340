package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// types has the types of some columns and all that those are built from, by OID.
type types map[uint32]*dataType

type dataType struct {
	oid  uint32
	name string
	// base and baseModifier are a domain's, and element is an array's.
	base         uint32
	baseModifier int32
	element      uint32
	delimiter    string
	// relation holds a composite's attributes.
	relation uint32
	// parts are the types that it is built from.
	parts []uint32
	// layout is a composite's attributes, or money's locale.
	layout string
	// labels has an enum's, oldest first. labelWriters has their xmins, which show a rename that was undone.
	enum                 bool
	labels, labelWriters []string
	// pristineLabels counts the first labels that are as CREATE TYPE wrote them.
	pristineLabels int
}

// Types such as point and int2vector have a typelem too, but not an array's text.
const selectTypes = `SELECT t.oid, format_type(t.oid, NULL), t.typbasetype, t.typtypmod,
		CASE WHEN t.typtype = 'b' AND t.typoutput = 'array_out'::regproc THEN t.typelem ELSE 0 END, t.typdelim::text, t.typrelid,
		array_remove(ARRAY[t.typbasetype, t.typelem], 0::oid)
			|| ARRAY(SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
			|| ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
		CASE WHEN t.oid = 'money'::regtype THEN current_setting('lc_monetary')
			WHEN t.typrelid = 0 THEN ''
			ELSE ARRAY(SELECT (atttypid, atttypmod)::text FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 ORDER BY attnum)::text END,
		t.typtype = 'e', ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
		ARRAY(SELECT xmin::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
		array_position(ARRAY(SELECT e.xmin = t.xmin AND e.cmin = t.cmin AND e.xmax = 0 AND t.xmax = 0
			FROM pg_enum e WHERE e.enumtypid = t.oid ORDER BY e.oid) || false, false) - 1
	FROM pg_type t WHERE t.oid = ANY ($1)`

func (t *dataType) targets() []any {
	return []any{
		&t.oid, &t.name, &t.base, &t.baseModifier, &t.element, &t.delimiter, &t.relation, &t.parts,
		&t.layout, &t.enum, &t.labels, &t.labelWriters, &t.pristineLabels,
	}
}

// readTypes takes one query for each level of nesting. No type contains itself.
func readTypes(ctx context.Context, q querier, columns []*column) (types, error) {
	known, wanted := types{}, map[uint32]bool{}
	want := func(oid uint32) {
		if known[oid] == nil {
			// This stands in for a type that is dropped between two queries.
			known[oid], wanted[oid] = &dataType{oid: oid}, true
		}
	}
	for _, c := range columns {
		want(c.typeOID)
	}
	for len(wanted) > 0 {
		level, err := collect(ctx, q, (*dataType).targets, selectTypes, slices.Collect(maps.Keys(wanted)))
		if err != nil {
			return nil, err
		}
		clear(wanted)
		for _, t := range level {
			known[t.oid] = t
			for _, part := range t.parts {
				want(part)
			}
		}
	}
	return known, nil
}

// resolve finds the type of a column's values or, if delimiter is not 0, of its elements.
func (ts types) resolve(c *column) (oid uint32, modifier int32, delimiter byte) {
	t, modifier := ts.underDomains(c.typeOID, c.modifier)
	if t.element == 0 {
		return t.oid, modifier, 0
	}
	element, modifier := ts.underDomains(t.element, modifier)
	return element.oid, modifier, t.delimiter[0]
}

func (ts types) underDomains(oid uint32, modifier int32) (*dataType, int32) {
	t := ts[oid]
	for ; t.base != 0; t = ts[t.base] {
		modifier = t.baseModifier
	}
	return t, modifier
}

// shape sums up all but its OID that decides the text of a type's values. Of an enum it takes
// only so many labels, and of an enum inside another type all.
func (ts types) shape(oid uint32, labels int) string {
	t := ts[oid]
	labels = min(labels, len(t.labels))
	text := t.layout
	if labels > 0 {
		text += fmt.Sprintf("%q %q", t.labels[:labels], t.labelWriters[:labels])
	}
	for _, part := range t.parts {
		text += ts.shape(part, len(ts[part].labels))
	}
	if text == "" {
		return ""
	}
	return digest([]byte(text))
}
