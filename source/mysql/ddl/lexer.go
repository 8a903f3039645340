package ddl

import (
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	end        tokenKind = iota
	word                 // a keyword, a bare name or a number
	quotedName           // never a keyword
	literal
	symbol
	group // of a phrase
)

type token struct {
	kind tokenKind
	text string // without its quotes
	raw  string
	// spaced says that blanks or a comment came before it.
	spaced bool
}

func (t token) is(text string) bool {
	return (t.kind == word || t.kind == symbol) && strings.EqualFold(t.text, text)
}

// lexer splits a statement on demand, so that a routine's body is never read.
type lexer struct {
	session      Session
	rest         string
	inVersioned  bool // inside a version comment that the server ran
	afterDot     bool
	unterminated bool
}

func (l *lexer) next() token {
	before := len(l.rest)
	l.skipBlanks()
	start := l.rest
	kind, text := l.scan()
	return token{kind: kind, text: text, raw: start[:len(start)-len(l.rest)], spaced: len(start) < before}
}

func (l *lexer) scan() (_ tokenKind, text string) {
	if l.rest == "" {
		return end, ""
	}
	afterDot := l.afterDot
	first := l.rest[0]
	l.afterDot = first == '.'
	switch {
	case first == '`':
		return l.quoted(quotedName, false)
	case first == '"':
		// Where a name is due a string would have been refused, so this may always be one.
		return l.quoted(quotedName, l.session.SQLMode&(modeANSIQuotes|modeNoBackslashEscapes) == 0)
	case first == '\'':
		return l.quoted(literal, l.session.SQLMode&modeNoBackslashEscapes == 0)
	case isWordByte(first):
		size := 0
		for size < len(l.rest) && isWordByte(l.rest[size]) {
			size += l.characterSize(size)
		}
		if afterDot && !isDigit(first) {
			return quotedName, l.take(size)
		}
		return word, l.take(size)
	default:
		return symbol, l.take(1)
	}
}

func (l *lexer) take(size int) string {
	taken := l.rest[:size]
	l.rest = l.rest[size:]
	return taken
}

func (l *lexer) quoted(kind tokenKind, backslashEscapes bool) (_ tokenKind, text string) {
	quote := l.rest[:1]
	for i := 1; i < len(l.rest); {
		switch {
		case l.rest[i] == '\\' && backslashEscapes:
			i += 2
		case l.rest[i] != quote[0]:
			i += l.characterSize(i)
		case strings.HasPrefix(l.rest[i+1:], quote):
			i += 2
		default:
			return kind, strings.ReplaceAll(l.take(i + 1)[1:i], quote+quote, quote)
		}
	}
	l.rest, l.unterminated = "", true
	return end, ""
}

// characterSize steps over second bytes that would pass for a backslash or a backtick.
func (l *lexer) characterSize(at int) int {
	lead := l.rest[at]
	if lead < 0x81 || at+1 == len(l.rest) || l.rest[at+1] < 0x40 {
		return 1
	}
	switch l.session.Charset {
	case "gbk", "gb18030":
		return 2
	case "big5":
		if lead >= 0xa1 && lead <= 0xf9 {
			return 2
		}
	case "sjis", "cp932":
		if lead <= 0x9f || lead >= 0xe0 && lead <= 0xfc {
			return 2
		}
	}
	return 1
}

func (l *lexer) skipBlanks() {
	for l.rest != "" {
		switch {
		case l.rest[0] <= ' ':
			l.take(1)
		case l.rest[0] == '#', strings.HasPrefix(l.rest, "--") && (len(l.rest) == 2 || l.rest[2] <= ' '):
			_, l.rest, _ = strings.Cut(l.rest, "\n")
		case strings.HasPrefix(l.rest, "/*"):
			l.take(2)
			l.enterComment()
		case l.inVersioned && strings.HasPrefix(l.rest, "*/"):
			l.take(2)
			l.inVersioned = false
		default:
			return
		}
	}
}

// enterComment skips a comment, or only its opening if the server ran what it holds.
func (l *lexer) enterComment() {
	body, versioned := strings.CutPrefix(l.rest, "!")
	forMariaDB := false
	if !versioned && l.session.MariaDB {
		body, forMariaDB = strings.CutPrefix(l.rest, "M!")
	}
	if !versioned && !forMariaDB {
		l.leaveComment(false)
		return
	}
	version, body := l.cutVersion(body)
	mySQLOnly := l.session.MariaDB && !forMariaDB && version >= 50700 && version <= 99999
	if version > l.session.Version || mySQLOnly {
		l.leaveComment(true)
		return
	}
	l.rest, l.inVersioned = body, true
}

func (l *lexer) cutVersion(text string) (version int, rest string) {
	digits := 0
	for digits < min(6, len(text)) && isDigit(text[digits]) {
		digits++
	}
	if digits < 5 {
		return 0, text
	}
	if digits == 6 && !l.session.MariaDB && (len(text) == 6 || text[6] > ' ') {
		digits = 5
	}
	version, _ = strconv.Atoi(text[:digits]) // only digits
	return version, text[digits:]
}

// leaveComment skips to the comment's end. Only a version comment may hold another.
func (l *lexer) leaveComment(mayNest bool) {
	for l.rest != "" {
		switch {
		case strings.HasPrefix(l.rest, "*/"):
			l.take(2)
			return
		case mayNest && strings.HasPrefix(l.rest, "/*"):
			l.take(2)
			l.leaveComment(false)
		default:
			l.take(1)
		}
	}
	l.unterminated = true
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || isDigit(b) || b|0x20 >= 'a' && b|0x20 <= 'z'
}
