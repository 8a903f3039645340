package config

import (
	"errors"
	"strings"
	"testing"
)

func newSelector(tables, exclude string) (Selector, error) {
	included, includeErr := parsePatterns(tables)
	excluded, excludeErr := parsePatterns(exclude)
	return Selector{included: included, excluded: excluded}, errors.Join(includeErr, excludeErr)
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		tables, exclude, namespace, name string
		want                             bool
	}{
		{`shop.\.*`, ``, "shop", "orders", true},
		{`shop.\.*`, ``, "SHOP", "a.b\n", true},
		{`shop.\.*`, ``, "shop2", "orders", false},
		{`shop.\.*`, `shop.tmp_\.*`, "shop", "tmp_1", false},
		{` a.b , c.d,`, ``, "c", "d", true},
		{`a.b, c.d`, ``, "a", "d", false},
		{`a|b.c|d`, ``, "ax", "d", false},
		{`s.t_*`, ``, "s", "t_1", false},
		{`s.t_\d{1\,2}`, ``, "s", "t_12", true},
		{`s.a[\.]b`, ``, "s", "a.b", true},
		{`s.a[\.]b`, ``, "s", "axb", false},
		{`a\\.b`, ``, `a\`, "b", true},
		{`ignored.s.t`, ``, "s", "t", true},
	} {
		s, err := newSelector(c.tables, c.exclude)
		if err != nil || s.Matches(c.namespace, c.name) != c.want {
			t.Errorf("%+v: error %v", c, err)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, text := range []string{`shop`, `a.b.c.d`, `shop.*`, `shop..*`, `shop.t_.*`, `s.(?!x)\.*`, `s.a)|(b`, `s.[a-z&&[^b]]`, `s.a*+`, `s.t\`} {
		if _, err := newSelector(text, ""); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAShellWildcardGetsANotice(t *testing.T) {
	for exclude, want := range map[string]int{`shop.tmp_*`: 1, `shop.tmp_\.*`: 0, `shop.t\d*`: 0, `shop.t[0-9]*`: 0} {
		if notices := mustLoad(t, withSource("tables.exclude: "+exclude)).Notices; len(notices) != want {
			t.Errorf("%s: got %q", exclude, notices)
		}
	}
}

func FuzzAQuotedNameMatchesOnlyItself(f *testing.F) {
	for _, name := range []string{"shop", "a.b", "a,b", " a ", `a\`, `\.`, "[a&&[b]]", "${env:X}", "日本\n", "a|b"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" {
			t.Skip("no database has an empty name")
		}
		s, err := newSelector(QuoteName(name)+"."+QuoteName(name), "")
		if err != nil || !s.Matches(name, name) || s.Matches(name+"x", name) || s.Matches(name, "x"+name) {
			t.Errorf("%q as %s: error %v", name, QuoteName(name), err)
		}
	})
}
