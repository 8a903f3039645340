package codec

import (
	"embed"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// The files hold the servers' own conversions, which differ from the standards' in many
// places and have not changed in decades. Each line has a code in hex, then the characters
// of that code and of those that follow it in the last byte.
//
//go:generate go run ./internal/gencharsets charsets
//go:embed charsets/*.txt
var charsetFiles embed.FS

const (
	unmapped rune = -1
	// longCodes is the first slot for codes of three or four bytes.
	longCodes = 1 << 16
	// gb18030Supplementary is the slot of U+10000, from which GB 18030 follows Unicode's order.
	gb18030Supplementary = longCodes + 189000
)

var charsetWidths = map[string]int{
	"big5": 2, "cp932": 2, "euckr": 2, "gb2312": 2, "gbk": 2, "sjis": 2, "ucs2": 2,
	"eucjpms": 3, "ujis": 3, "utf8": 3, "utf8mb3": 3,
	"gb18030": 4, "utf16": 4, "utf16le": 4, "utf32": 4, "utf8mb4": 4,
}

// MaxCharBytes is the most bytes that a charset needs for a character.
func MaxCharBytes(charset string) int { return max(charsetWidths[charset], 1) }

// A converter appends text as UTF-8 and reports whether every character was kept.
type converter func(to, text []byte) (_ []byte, exact bool)

func (c *Column) converter() (converter, error) {
	switch c.Charset {
	case "", "utf8", "utf8mb3", "utf8mb4":
		return convertUTF8, nil
	case BinaryCharset:
		if c.Kind == Enum || c.Kind == Set {
			return convertUTF8, nil
		}
		return convertNothing, nil
	case "ucs2":
		return convertUCS2, nil
	case "utf16":
		return utf16Converter(0, 1), nil
	case "utf16le":
		return utf16Converter(1, 0), nil
	case "utf32":
		return convertUTF32, nil
	}
	// A few collations bring a conversion of their own.
	for _, name := range []string{c.Collation, c.Charset} {
		if load, ok := codeTables[name]; ok {
			table, err := load()
			return table.convert, err
		}
	}
	return nil, fmt.Errorf("the charset %s is not supported", c.Charset)
}

func convertNothing(to, data []byte) ([]byte, bool) { return append(to, data...), true }

// convertUTF8 replaces the surrogates that the servers let into UTF-8 columns.
func convertUTF8(to, text []byte) ([]byte, bool) {
	if utf8.Valid(text) {
		return append(to, text...), true
	}
	for _, r := range string(text) {
		to = utf8.AppendRune(to, r)
	}
	return to, false
}

func convertUCS2(to, text []byte) ([]byte, bool) {
	exact := len(text)%2 == 0
	for ; len(text) >= 2; text = text[2:] {
		r := rune(binary.BigEndian.Uint16(text))
		to, exact = utf8.AppendRune(to, r), exact && utf8.ValidRune(r)
	}
	return to, exact
}

// utf16Converter takes the places of a unit's high and low byte.
func utf16Converter(high, low int) converter {
	return func(to, text []byte) ([]byte, bool) {
		exact := len(text)%2 == 0
		for ; len(text) >= 2; text = text[2:] {
			r := rune(text[high])<<8 | rune(text[low])
			if utf16.IsSurrogate(r) && len(text) >= 4 {
				if pair := utf16.DecodeRune(r, rune(text[2+high])<<8|rune(text[2+low])); pair != utf8.RuneError {
					r, text = pair, text[2:]
				}
			}
			to, exact = utf8.AppendRune(to, r), exact && utf8.ValidRune(r)
		}
		return to, exact
	}
}

func convertUTF32(to, text []byte) ([]byte, bool) {
	exact := len(text)%4 == 0
	for ; len(text) >= 4; text = text[4:] {
		r := rune(binary.BigEndian.Uint32(text))
		to, exact = utf8.AppendRune(to, r), exact && utf8.ValidRune(r)
	}
	return to, exact
}

// codeTable converts a charset that is not a form of Unicode.
type codeTable struct {
	runes      []rune // by slot
	maxBytes   int
	keepsASCII bool
}

// codeTables has a loader for each file, so that only charsets in use take memory.
var codeTables = func() map[string]func() (*codeTable, error) {
	loaders := map[string]func() (*codeTable, error){}
	files, _ := charsetFiles.ReadDir("charsets") // the compiler has seen that it exists
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".txt")
		loaders[name] = sync.OnceValues(func() (*codeTable, error) { return loadCodeTable(name) })
	}
	return loaders
}()

func loadCodeTable(name string) (*codeTable, error) {
	content, err := charsetFiles.ReadFile("charsets/" + name + ".txt")
	if err != nil {
		return nil, err
	}
	table := &codeTable{maxBytes: MaxCharBytes(name), keepsASCII: true}
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		hexCode, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		code, codeErr := hex.DecodeString(hexCode)
		characters, err := strconv.Unquote(quoted)
		if codeErr != nil || err != nil || len(code) == 0 {
			return nil, fmt.Errorf("the table of charset %s has the malformed line %q", name, line)
		}
		at := slot(code)
		for _, r := range characters {
			for len(table.runes) <= at {
				table.runes = append(table.runes, unmapped)
			}
			table.runes[at] = r
			at++
		}
	}
	for b := range utf8.RuneSelf {
		table.keepsASCII = table.keepsASCII && table.lookUp(b) == rune(b)
	}
	return table, nil
}

// slot numbers the codes of a charset.
func slot(code []byte) int {
	switch len(code) {
	case 1:
		return int(code[0])
	case 2:
		return int(binary.BigEndian.Uint16(code))
	case 3: // EUC-JP, whose first byte is always the same
		return longCodes + int(binary.BigEndian.Uint16(code[1:]))
	default: // GB 18030
		return longCodes + ((int(code[0]-0x81)*10+int(code[1]-'0'))*126+int(code[2]-0x81))*10 + int(code[3]-'0')
	}
}

func (t *codeTable) lookUp(slot int) rune {
	if slot < len(t.runes) {
		return t.runes[slot]
	}
	if beyond := slot - gb18030Supplementary; beyond >= 0 && 0x10000+beyond <= utf8.MaxRune {
		return rune(0x10000 + beyond)
	}
	return unmapped
}

// codeLength relies on the server, which stores only well-formed text.
func (t *codeTable) codeLength(text []byte) int {
	const eucSingleShift3 = 0x8F
	switch {
	case t.maxBytes == 1 || text[0] < utf8.RuneSelf || t.lookUp(int(text[0])) != unmapped:
		return 1
	case t.maxBytes == 3 && text[0] == eucSingleShift3:
		return min(3, len(text))
	case t.maxBytes == 4 && len(text) >= 4 && text[1] >= '0' && text[1] <= '9':
		return 4
	default:
		return min(2, len(text))
	}
}

// convert writes a question mark for a code with no character, as the server does.
func (t *codeTable) convert(to, text []byte) ([]byte, bool) {
	exact := true
	for len(text) > 0 {
		if t.keepsASCII && text[0] < utf8.RuneSelf {
			n := asciiLength(text)
			to, text = append(to, text[:n]...), text[n:]
			continue
		}
		n := t.codeLength(text)
		r := t.lookUp(slot(text[:n]))
		if r == unmapped {
			r, exact = '?', false
		}
		to, text = utf8.AppendRune(to, r), text[n:]
	}
	return to, exact
}

// asciiLength counts the leading bytes below 128.
func asciiLength(text []byte) int {
	const highBits = 0x8080808080808080
	n := 0
	for n+8 <= len(text) && binary.LittleEndian.Uint64(text[n:])&highBits == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}
