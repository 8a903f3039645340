package codec

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// ToUTF8 converts text as the server does, and reports whether every character was kept.
func ToUTF8(charset, text string) (_ string, exact bool) {
	convert, err := (&Column{Charset: charset}).converter()
	if err != nil {
		return "", false
	}
	converted, exact := convert(nil, []byte(text))
	if charset == BinaryCharset || strings.HasPrefix(charset, "utf8") {
		exact = exact && CanHold(charset, text)
	}
	return string(converted), exact
}

// CanHold reports true only if text comes back unchanged from being stored in a charset.
func CanHold(charset, text string) bool {
	holds := func(r rune) bool { return r < utf8.RuneSelf }
	switch charset {
	case "utf8mb4", "utf16", "utf16le", "utf32":
		return true
	case "utf8", "utf8mb3", "ucs2":
		holds = func(r rune) bool { return r <= 0xFFFF }
	default:
		if load, ok := codeTables[charset]; ok {
			table, err := load()
			holds = func(r rune) bool { return err == nil && slices.Contains(table.runes, r) }
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return !holds(r) })
}
