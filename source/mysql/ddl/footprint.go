package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// maxFootprintBytes bounds the text that is made into a tree.
const maxFootprintBytes = 256 << 10

// builtIns are common functions that both servers have, so that no stored one can go by their bare names.
var builtIns = strings.Fields(`abs ceil ceiling char_length coalesce concat concat_ws curdate current_date current_timestamp
	date date_add date_format date_sub datediff floor from_unixtime greatest hex if ifnull json_array json_extract json_object
	json_set last_insert_id least left length lower mod now nullif rand repeat replace right round substr substring trim
	unhex unix_timestamp upper utc_timestamp uuid`)

// Footprint is the tables that a Write names. It is all that the statement changes, cascades
// apart, if none of them is a view and none that is Written has a trigger.
type Footprint struct {
	Written, Named []source.TableID
}

// FindFootprint returns nil for a Write that may call a stored function, or that it cannot read.
func FindFootprint(text string, session Session) *Footprint {
	const cascadesFireTriggers = 90600 // the version from which MySQL may have them do so
	if len(text) > maxFootprintBytes || session.hasOwnGrammar() || !session.MariaDB && session.Version >= cascadesFireTriggers {
		return nil
	}
	p := parser{lexer: lexer{session: session, rest: text}}
	p.advance()
	// Where the bytes differ, so might the way that the two parsers split them.
	if converted, exact := codec.ToUTF8(session.Charset, text); !exact || converted != text {
		return nil
	}
	tokens := p.phrase()
	statement := parseTree(tokens.String(), session.SQLMode)
	if p.accept(";"); p.failed || !p.atEnd() {
		return nil
	}
	var targets *ast.TableRefsClause
	switch s := statement.(type) {
	case *ast.InsertStmt:
		targets = s.Table
	case *ast.UpdateStmt:
		targets = s.TableRefs
	case *ast.DeleteStmt:
		targets, s.Tables = s.TableRefs, nil // which are aliases of those
	default:
		return nil
	}
	written, named := tableSearch{database: session.Database}, tableSearch{database: session.Database}
	targets.Accept(&written)
	if statement.Accept(&named); named.callsUnknown {
		return nil
	}
	return &Footprint{Written: written.found, Named: named.found}
}

type tableSearch struct {
	database     string
	found        []source.TableID
	callsUnknown bool
}

func (s *tableSearch) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	switch n := node.(type) {
	case *ast.TableName:
		s.found = append(s.found, source.TableID{Namespace: cmp.Or(n.Schema.O, s.database), Name: n.Name.O})
	case *ast.FuncCallExpr:
		s.callsUnknown = s.callsUnknown || n.Schema.O != "" || !slices.Contains(builtIns, n.FnName.L)
	case *ast.AggregateFuncExpr:
		s.callsUnknown = s.callsUnknown || !slices.Contains([]string{"avg", "count", "max", "min", "sum"}, strings.ToLower(n.F))
	case *ast.WindowFuncExpr:
		s.callsUnknown = true
	}
	return node, false
}

func (s *tableSearch) Leave(node ast.Node) (_ ast.Node, ok bool) { return node, true }

// createTrigger reads what follows the word TRIGGER.
func (p *parser) createTrigger() Statement {
	p.skipIfExists()
	if first := p.readings(p.name()); p.accept(".") && len(first) > 0 {
		p.session.Database, p.failed = first[0], p.failed || len(first) > 1
	}
	p.skipPast("ON")
	return Statement{Kind: Alter, Label: "CREATE TRIGGER", Tables: p.table(), Alteration: &Alteration{AddsTrigger: true}}
}

// skipDefiner steps over an account or a role.
func (p *parser) skipDefiner() {
	if !p.accept("DEFINER") {
		return
	}
	p.advance() // the equals sign
	p.advance()
	for !p.atEnd() && !p.at("TRIGGER", "SQL", "AGGREGATE", "VIEW", "FUNCTION", "PROCEDURE", "PACKAGE", "EVENT") {
		p.advance()
	}
}
