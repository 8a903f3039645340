package ddl

import (
	"encoding/hex"
	"strconv"
)

// transactionControl reads statements that the server itself writes, so in UTF-8 and in one form.
func (p *parser) transactionControl() Statement {
	p.session.Charset = "utf8mb4"
	switch {
	case p.accept("BEGIN"):
		return Statement{Kind: Begin}
	case p.accept("COMMIT"):
		return Statement{Kind: Commit}
	case p.accept("SAVEPOINT"):
		return Statement{Kind: Savepoint, Savepoint: p.name()}
	case p.accept("ROLLBACK"):
		if p.accept("TO") {
			return Statement{Kind: RollbackToSavepoint, Savepoint: p.name()}
		}
		return Statement{Kind: Rollback}
	case p.accept("XA"):
		return p.xa()
	default:
		return Statement{Kind: Unknown}
	}
}

func (p *parser) xa() Statement {
	switch {
	case p.accept("START"):
		return Statement{Kind: Begin}
	case p.accept("END"):
		return harmless
	case p.accept("COMMIT"):
		return Statement{Kind: CommitXA, XID: p.xid()}
	case p.accept("ROLLBACK"):
		return Statement{Kind: RollbackXA, XID: p.xid()}
	default:
		return Statement{Kind: Unknown}
	}
}

// xid reads X'6162',X'63',1. The prepare event keeps only the low 32 bits of the format.
func (p *parser) xid() XID {
	global, branch := p.hexAndComma(), p.hexAndComma()
	format, err := strconv.ParseUint(p.name(), 10, 64)
	p.failed = p.failed || err != nil
	return XID{Global: global, Branch: branch, Format: uint32(format)}
}

func (p *parser) hexAndComma() string {
	p.expect("X")
	decoded, err := hex.DecodeString(p.token.text)
	p.failed = p.failed || err != nil
	p.advance()
	p.expect(",")
	return string(decoded)
}
