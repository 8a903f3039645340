package ddl

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// parser looks one token ahead. Once it has failed, its results no longer count.
type parser struct {
	lexer
	token  token
	depth  int // of parentheses, before token
	failed bool
}

func (p *parser) advance() {
	if p.token.is("(") {
		p.depth++
	} else if p.token.is(")") {
		p.depth--
	}
	p.token = p.next()
}

func (p *parser) atEnd() bool { return p.token.kind == end }

// at reports whether the token is one of the keywords or symbols.
func (p *parser) at(choices ...string) bool { return slices.ContainsFunc(choices, p.token.is) }

// accept is at, and steps past a match.
func (p *parser) accept(choices ...string) bool {
	found := p.at(choices...)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(choices ...string) {
	if !p.accept(choices...) {
		p.failed = true
	}
}

// skipPast steps past the next keyword outside parentheses.
func (p *parser) skipPast(keyword string) {
	for !p.atEnd() && (p.depth > 0 || !p.at(keyword)) {
		p.advance()
	}
	p.expect(keyword)
}

func (p *parser) skipIfExists() {
	if p.accept("IF") {
		p.accept("NOT")
		p.expect("EXISTS")
	}
}

// skipWait steps over MariaDB's lock timeout.
func (p *parser) skipWait() {
	if p.accept("WAIT") {
		p.advance()
	}
	p.accept("NOWAIT")
}

// name returns an identifier's bytes.
func (p *parser) name() string {
	name := p.token
	if name.kind != word && name.kind != quotedName {
		p.failed = true
	}
	p.advance()
	return name.text
}

// readings returns what a name may be in UTF-8. There can be two, since the server writes
// some statements itself, in UTF-8, and still logs the client's character set.
func (p *parser) readings(name string) []string {
	var readings []string
	if utf8.ValidString(name) {
		readings = append(readings, name)
	}
	ascii := len(readings) == 1 && utf8.RuneCountInString(name) == len(name)
	switch {
	case ascii, strings.HasPrefix(p.session.Charset, "utf8") && len(readings) == 1:
	case p.session.Charset == "latin1":
		readings = append(readings, fromLatin1(name))
	default:
		p.failed = true
	}
	return readings
}

// fromLatin1 follows the server, whose latin1 is Windows-1252 with its holes left as they are.
func fromLatin1(text string) string {
	runes := make([]rune, len(text))
	for i := range runes {
		if runes[i] = charmap.Windows1252.DecodeByte(text[i]); runes[i] == utf8.RuneError {
			runes[i] = rune(text[i])
		}
	}
	return string(runes)
}

// table reads one table's name and returns its readings.
func (p *parser) table() []source.TableID {
	p.accept(".")
	databases, names := []string{p.session.Database}, p.readings(p.name())
	if p.accept(".") {
		databases, names = names, p.readings(p.name())
	} else if p.session.Database == "" {
		p.failed = true
	}
	var tables []source.TableID
	for _, database := range databases {
		for _, name := range names {
			tables = append(tables, source.TableID{Namespace: database, Name: name})
		}
	}
	return tables
}

func (p *parser) tableList() []source.TableID {
	tables := p.table()
	for p.accept(",") {
		tables = append(tables, p.table()...)
	}
	return tables
}

func (p *parser) database() []source.TableID {
	var databases []source.TableID
	for _, name := range p.readings(p.name()) {
		databases = append(databases, source.TableID{Namespace: name})
	}
	return databases
}
