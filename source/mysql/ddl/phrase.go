package ddl

import (
	"slices"
	"strings"
)

// phrase is a run of tokens in which all that a pair of parentheses holds is one item.
type phrase []item

type item struct {
	token
	// inner is what a group holds.
	inner phrase
}

// maxNesting is far above what a definition needs, and keeps the stack small.
const maxNesting = 200

// phrase reads to the end of the statement, or of the group that it is in.
func (p *parser) phrase() (items phrase) {
	for !p.atEnd() && !p.at(")", ";") && !p.failed {
		next := item{token: p.token}
		p.advance()
		if next.is("(") {
			p.failed = p.depth > maxNesting
			next.kind, next.inner = group, p.phrase()
			p.expect(")")
		}
		items = append(items, next)
	}
	return items
}

// plain is text for the parser that stands in for what it lacks.
func plain(text string) item { return item{token: token{kind: literal, raw: text, spaced: true}} }

// quoted keeps a name from being taken for one of the parser's own keywords.
func quoted(name string) item { return plain("`" + strings.ReplaceAll(name, "`", "``") + "` ") }

// String gives the statement's own text without its comments.
func (f phrase) String() string {
	var text strings.Builder
	for _, next := range f {
		if next.spaced {
			text.WriteByte(' ')
		}
		text.WriteString(next.raw)
		if next.kind == group {
			text.WriteString(next.inner.String() + ")")
		}
	}
	return text.String()
}

// next takes one item, which is empty at the end.
func (f *phrase) next() (first item) {
	if len(*f) > 0 {
		first, *f = (*f)[0], (*f)[1:]
	}
	return first
}

func (f phrase) at(choices ...string) bool {
	return len(f) > 0 && slices.ContainsFunc(choices, f[0].is)
}

func (f phrase) atGroup() bool { return len(f) > 0 && f[0].kind == group }

// accept takes one of the keywords or symbols, if it comes next.
func (f *phrase) accept(choices ...string) bool {
	found := f.at(choices...)
	if found {
		f.next()
	}
	return found
}

// acceptAll takes the keywords if they come next, in their order.
func (f *phrase) acceptAll(keywords ...string) bool {
	rest := *f
	for _, keyword := range keywords {
		if !rest.accept(keyword) {
			return false
		}
	}
	*f = rest
	return true
}

func (f *phrase) acceptCondition() bool {
	return f.acceptAll("IF", "EXISTS") || f.acceptAll("IF", "NOT", "EXISTS")
}

// index finds a run of keywords outside parentheses, or returns -1.
func (f phrase) index(keywords ...string) int {
	for i := range f {
		if rest := f[i:]; rest.acceptAll(keywords...) {
			return i
		}
	}
	return -1
}

// split cuts at the commas outside parentheses.
func (f phrase) split() (parts []phrase) {
	for comma := f.index(","); comma >= 0; comma = f.index(",") {
		parts, f = append(parts, f[:comma]), f[comma+1:]
	}
	return append(parts, f)
}

// names lists every word and name, at any depth.
func (f phrase) names() (names []string) {
	for _, next := range f {
		if next.kind == word || next.kind == quotedName {
			names = append(names, next.text)
		}
		names = append(names, next.inner.names()...)
	}
	return names
}
