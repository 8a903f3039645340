package ddl

import (
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

func (p *parser) alter() Statement {
	if p.at(notTables...) || p.at("DATABASE", "SCHEMA") {
		return harmless
	}
	ignores := false // which deletes the rows that do not fit
	for p.at("ONLINE", "OFFLINE", "IGNORE") {
		ignores = ignores || p.at("IGNORE")
		p.advance()
	}
	p.expect("TABLE")
	p.skipIfExists()
	statement := change("ALTER TABLE", p.table())
	p.skipWait()
	clauses := p.restInUTF8()
	others := p.otherTables()
	if statement.Tables = append(statement.Tables, others...); ignores || len(others) > 0 {
		return statement
	}
	return p.altering(statement, clauses)
}

// otherTables finds the new name of a RENAME, and the other table of EXCHANGE PARTITION,
// CONVERT PARTITION and CONVERT TABLE.
func (p *parser) otherTables() (tables []source.TableID) {
	for !p.atEnd() {
		switch {
		case p.accept("TABLE"):
			tables = append(tables, p.table()...)
		case !p.accept("RENAME"):
			p.advance()
		case !p.at("COLUMN", "INDEX", "KEY"):
			p.accept("TO", "AS", "=")
			tables = append(tables, p.table()...)
		}
	}
	return tables
}

// restInUTF8 reads ahead to the statement's end. It returns nil if the text cannot be converted exactly.
func (p *parser) restInUTF8() *phrase {
	text, exact := codec.ToUTF8(p.session.Charset, p.token.raw+p.rest)
	// Some charsets have a second code for the backslash, which escapes nothing.
	if !exact || text != p.token.raw+p.rest && codec.MaxCharBytes(p.session.Charset) > 1 && strings.Contains(text, `\`) {
		return nil
	}
	ahead := parser{lexer: p.lexer}
	ahead.rest, ahead.session.Charset = text, "utf8mb4"
	ahead.advance()
	rest := ahead.phrase()
	if ahead.accept(";"); ahead.failed || !ahead.atEnd() {
		return nil
	}
	return &rest
}

// altering makes an Alter of a Change whose clauses are understood.
func (p *parser) altering(statement Statement, clauses *phrase) Statement {
	if clauses != nil {
		if statement.Alteration = readAlteration(*clauses, p.session); statement.Alteration != nil {
			statement.Kind = Alter
		}
	}
	return statement
}

// indexStatement reads the rest of CREATE INDEX or DROP INDEX as the ALTER TABLE that does the same.
// clauses gives that for the index's name and what follows the table's.
func (p *parser) indexStatement(label string, clauses func(name item, rest phrase) phrase) Statement {
	p.skipIfExists()
	head := p.restInUTF8()
	p.skipPast("ON")
	statement := change(label, p.table())
	p.skipWait()
	rest := p.restInUTF8()
	if head == nil || rest == nil || len(*head) == 0 {
		return statement
	}
	if using := head.index("USING"); using >= 0 {
		*rest = append(*rest, (*head)[using:min(using+2, len(*head))]...)
	}
	return p.altering(statement, new(clauses((*head)[0], *rest)))
}

func keywords(texts ...string) (words phrase) {
	for _, text := range texts {
		words = append(words, item{token: token{kind: word, text: text, raw: text, spaced: true}})
	}
	return words
}

func (p *parser) createIndex(replaces bool) Statement {
	p.accept("ONLINE", "OFFLINE")
	kind := "INDEX"
	if p.accept("UNIQUE") {
		kind = "UNIQUE"
	}
	p.accept("FULLTEXT", "SPATIAL", "VECTOR")
	if p.at("REFERENCE") {
		return harmless
	}
	p.expect("INDEX")
	return p.indexStatement("CREATE INDEX", func(name item, rest phrase) (clauses phrase) {
		if replaces {
			clauses = append(append(keywords("DROP", "INDEX"), name), keywords(",")...)
		}
		return append(append(append(clauses, keywords("ADD", kind)...), name), rest...)
	})
}

func (p *parser) dropIndex() Statement {
	p.accept("ONLINE", "OFFLINE")
	p.expect("INDEX")
	return p.indexStatement("DROP INDEX", func(name item, _ phrase) phrase { return append(keywords("DROP", "INDEX"), name) })
}
