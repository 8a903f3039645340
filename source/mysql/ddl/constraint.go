package ddl

import (
	"cmp"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

var constraintWords = []string{"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "INDEX", "KEY", "FULLTEXT", "SPATIAL"}

func (r *clauseReader) addConstraint(clause phrase) bool {
	var symbol string
	if clause.accept("CONSTRAINT") {
		if clause.acceptCondition(); !clause.at(constraintWords...) {
			symbol = clause.next().text
		}
	}
	switch {
	case clause.at("CHECK", "FULLTEXT", "SPATIAL"):
		return true
	case clause.acceptAll("FOREIGN", "KEY"):
		return r.addForeignKey(symbol, clause)
	}
	index := Index{Name: symbol, Primary: clause.accept("PRIMARY"), Unique: clause.accept("UNIQUE"), Hashed: clause.index("USING", "HASH") >= 0}
	clause.accept("INDEX", "KEY")
	if clause.acceptCondition(); !clause.atGroup() && !clause.at("USING") {
		index.Name = clause.next().text
	}
	for len(clause) > 0 && !clause.atGroup() {
		clause.next()
	}
	for _, part := range clause.next().inner.split() {
		if part.atGroup() {
			index.Parts = append(index.Parts, IndexPart{})
			continue
		}
		column := part.next().text
		spec := r.parse(plain("ADD INDEX ("), quoted(column), plain(part.String()), plain(")"))
		if spec == nil {
			return false
		}
		index.Parts = append(index.Parts, IndexPart{Column: column, Length: max(spec.Constraint.Keys[0].Length, 0)})
	}
	if index.Primary || index.Unique || slices.Contains(index.Parts, IndexPart{}) {
		r.AddedIndexes = append(r.AddedIndexes, index)
	}
	return true
}

func (r *clauseReader) addForeignKey(symbol string, clause phrase) bool {
	conditional := clause.acceptCondition()
	if !clause.atGroup() {
		if indexName := clause.next().text; r.session.MariaDB {
			symbol = cmp.Or(symbol, indexName)
		}
	}
	spec := r.parse(append(phrase{plain("ADD FOREIGN KEY ")}, clause...)...)
	if spec == nil {
		return false
	}
	reference := spec.Constraint.Refer
	key := codec.ForeignKey{
		Name: symbol, Columns: partNames(spec.Constraint.Keys), Referenced: partNames(reference.IndexPartSpecifications),
		Parent:   source.TableID{Namespace: reference.Table.Schema.O, Name: reference.Table.Name.O},
		OnDelete: actions[reference.OnDelete.ReferOpt], OnUpdate: actions[reference.OnUpdate.ReferOpt],
	}
	if !hasAction(reference) {
		return true
	}
	r.AddedForeignKeys = append(r.AddedForeignKeys, key)
	return !conditional && len(key.Columns) == len(key.Referenced)
}

var actions = map[ast.ReferOptionType]codec.Action{
	ast.ReferOptionCascade: codec.FollowsParent, ast.ReferOptionSetNull: codec.ClearsColumns, ast.ReferOptionSetDefault: codec.ClearsColumns,
}

func hasAction(reference *ast.ReferenceDef) bool {
	return actions[reference.OnDelete.ReferOpt] != codec.LeavesRow || actions[reference.OnUpdate.ReferOpt] != codec.LeavesRow
}

func partNames(parts []*ast.IndexPartSpecification) (names []string) {
	for _, part := range parts {
		if part.Column != nil {
			names = append(names, part.Column.Name.O)
		}
	}
	return names
}
