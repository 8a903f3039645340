package ddl

import (
	tidb "github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's values, without the rest of TiDB
)

// parseTree returns nil for a statement that TiDB's parser refuses, or panics on, as it does on a very long number.
func parseTree(text string, sqlMode Mode) ast.StmtNode {
	defer func() { _ = recover() }()
	var mode mysql.SQLMode
	for ours, theirs := range map[Mode]mysql.SQLMode{
		modeRealAsFloat: mysql.ModeRealAsFloat, modeANSIQuotes: mysql.ModeANSIQuotes, modeNoBackslashEscapes: mysql.ModeNoBackslashEscapes,
	} {
		if sqlMode&ours != 0 {
			mode |= theirs
		}
	}
	grammar := tidb.New()
	grammar.SetSQLMode(mode)
	statement, err := grammar.ParseOneStmt(text, "", "")
	if err != nil {
		return nil
	}
	return statement
}
