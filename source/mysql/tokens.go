package mysql

import (
	"strings"
	"unicode/utf8"
)

// tokens is the rest of some SQL that the server has printed, so names are in backquotes.
type tokens []token

type token struct {
	// quote is the character around the text, or 0 for a word or a punctuation mark.
	quote byte
	text  string
}

func tokenize(sql string) (all tokens) {
	for sql != "" {
		var next token
		switch first := sql[0]; {
		case first <= ' ':
			sql = sql[1:]
			continue
		case first == '`' || first == '\'':
			next, sql = cutQuoted(sql)
		default:
			length := len(sql) - len(strings.TrimLeftFunc(sql, isWordRune))
			next.text, sql = sql[:max(length, 1)], sql[max(length, 1):]
		}
		all = append(all, next)
	}
	return all
}

func isWordRune(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= utf8.RuneSelf
}

func cutQuoted(sql string) (_ token, rest string) {
	const letters, escaped = "0nrZ", "\x00\n\r\x1a"
	quote := sql[0]
	var text []byte
	for i := 1; i < len(sql); i++ {
		b, more := sql[i], i+1 < len(sql)
		switch {
		case b == quote && more && sql[i+1] == quote:
			i++
		case b == quote:
			return token{quote, string(text)}, sql[i+1:]
		case b == '\\' && quote == '\'' && more:
			i++
			if b = sql[i]; strings.IndexByte(letters, b) >= 0 {
				b = escaped[strings.IndexByte(letters, b)]
			}
		}
		text = append(text, b)
	}
	return token{quote, string(text)}, ""
}

// next takes one token, which is empty at the end.
func (t *tokens) next() (first token) {
	if len(*t) > 0 {
		first, *t = (*t)[0], (*t)[1:]
	}
	return first
}

// accept takes the given words if they come next.
func (t *tokens) accept(words ...string) bool {
	for i, word := range words {
		if i >= len(*t) || (*t)[i] != (token{text: word}) {
			return false
		}
	}
	*t = (*t)[len(words):]
	return true
}

// list takes items in parentheses, if they come next.
func (t *tokens) list() (items []string) {
	for more := t.accept("("); more; more = t.next().text == "," {
		items = append(items, t.next().text)
	}
	return items
}

// item takes everything through the next comma outside parentheses.
func (t *tokens) item() (taken tokens) {
	for depth := 0; len(*t) > 0; {
		next := t.next()
		switch next {
		case token{text: "("}:
			depth++
		case token{text: ")"}:
			depth--
		case token{text: ","}:
			if depth == 0 {
				return taken
			}
		}
		taken = append(taken, next)
	}
	return taken
}

// skipPast takes everything through the given words, and reports whether it found them.
func (t *tokens) skipPast(words ...string) bool {
	for !t.accept(words...) {
		if len(*t) == 0 {
			return false
		}
		t.next()
	}
	return true
}

func (t tokens) contains(words ...string) bool { return t.skipPast(words...) }
