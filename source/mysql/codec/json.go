package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// The type tags of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// maxJSONDepth is above the server's limit of 100.
const maxJSONDepth = 128

var jsonLiterals = [...]string{"null", "true", "false"}

// jsonPrinter writes binary JSON exactly as the server prints it.
type jsonPrinter struct {
	text []byte
	// limit ends a malformed document whose offsets lead to the same bytes again and again.
	limit         int
	rawLineBreaks bool
}

func appendJSONText(to, document []byte, rawLineBreaks bool) ([]byte, error) {
	if len(document) == 0 { // what a NOT NULL column holds in place of NULL
		return append(to, "null"...), nil
	}
	const maxGrowth = 128 // a decimal of few bytes may print long
	p := jsonPrinter{text: to, limit: len(to) + maxGrowth*len(document), rawLineBreaks: rawLineBreaks}
	if !p.value(document[0], document[1:], 0) {
		return to, errMalformed
	}
	return p.text, nil
}

// value takes data from the start of the value to the end of its container.
func (p *jsonPrinter) value(tag byte, data []byte, depth int) bool {
	if len(p.text) > p.limit {
		return false
	}
	switch tag {
	case jsonSmallObject, jsonSmallArray:
		return p.container(tag == jsonSmallObject, 2, data, depth)
	case jsonLargeObject, jsonLargeArray:
		return p.container(tag == jsonLargeObject, 4, data, depth)
	case jsonLiteral:
		if len(data) == 0 || int(data[0]) >= len(jsonLiterals) {
			return false
		}
		p.text = append(p.text, jsonLiterals[data[0]]...)
		return true
	case jsonInt16, jsonUint16:
		return p.integer(data, 2, tag == jsonInt16)
	case jsonInt32, jsonUint32:
		return p.integer(data, 4, tag == jsonInt32)
	case jsonInt64, jsonUint64:
		return p.integer(data, 8, tag == jsonInt64)
	case jsonDouble:
		return len(data) >= 8 && p.double(math.Float64frombits(binary.LittleEndian.Uint64(data)))
	case jsonString:
		text, ok := cutSized(data)
		p.quoted(text)
		return ok
	case jsonOpaque:
		return len(data) > 0 && p.opaque(data[0], data[1:])
	default:
		return false
	}
}

// container reads a count and a size, an offset and a length for each key, and a tag and an
// offset for each value. A value that fits in place of its offset is there.
func (p *jsonPrinter) container(object bool, width int, data []byte, depth int) bool {
	if depth > maxJSONDepth || len(data) < 2*width {
		return false
	}
	brackets, keyEntry, valueEntry := "[]", 0, 1+width
	if object {
		brackets, keyEntry = "{}", width+2
	}
	count, size := littleEndian(data[:width]), littleEndian(data[width:2*width])
	if size > uint64(len(data)) || uint64(2*width)+count*uint64(keyEntry+valueEntry) > size {
		return false
	}
	data = data[:size]
	keys := data[2*width:]
	values := keys[int(count)*keyEntry:]
	p.text = append(p.text, brackets[0])
	for i := range int(count) {
		if i > 0 {
			p.text = append(p.text, ", "...)
		}
		if object {
			entry := keys[i*keyEntry:]
			offset, length := littleEndian(entry[:width]), littleEndian(entry[width:keyEntry])
			if offset+length > size {
				return false
			}
			p.quoted(data[offset : offset+length])
			p.text = append(p.text, ": "...)
		}
		entry := values[i*valueEntry:]
		tag, content := entry[0], entry[1:valueEntry]
		if inlined := tag >= jsonLiteral && (tag <= jsonUint16 || width == 4 && tag <= jsonUint32); !inlined {
			content = data[min(littleEndian(content), size):]
		}
		if !p.value(tag, content, depth+1) {
			return false
		}
	}
	p.text = append(p.text, brackets[1])
	return true
}

func (p *jsonPrinter) integer(data []byte, size int, signed bool) bool {
	if len(data) < size {
		return false
	}
	if value := littleEndian(data[:size]); signed {
		spareBits := 64 - 8*size
		p.text = strconv.AppendInt(p.text, int64(value<<spareBits)>>spareBits, 10)
	} else {
		p.text = strconv.AppendUint(p.text, value, 10)
	}
	return true
}

// double writes the shortest digits that read back as the value. It uses an exponent only
// for values below 1e-15 and for whole numbers from 1e15.
func (p *jsonPrinter) double(value float64) bool {
	size, whole := math.Abs(value), value == math.Trunc(value)
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return false
	case size != 0 && size < 1e-15 || size >= 1e15 && whole:
		var buffer [32]byte
		digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], value, 'e', -1, 64), []byte("e"))
		p.text = append(append(p.text, digits...), 'e')
		p.text = append(p.text, bytes.TrimPrefix(exponent, []byte("+"))...)
	case whole:
		p.text = strconv.AppendFloat(p.text, value, 'f', 1, 64)
	default:
		p.text = strconv.AppendFloat(p.text, value, 'f', -1, 64)
	}
	return true
}

func (p *jsonPrinter) quoted(text []byte) {
	const escaped, letters, hexDigits = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789abcdef"
	to, plainFrom := append(p.text, '"'), 0
	for i, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		to, plainFrom = append(to, text[plainFrom:i]...), i+1
		if at := bytes.IndexByte([]byte(escaped), b); at >= 0 {
			to = append(to, '\\', letters[at])
		} else {
			to = append(to, '\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	p.text = append(append(to, text[plainFrom:]...), '"')
}

// opaque writes a value of one of the server's column types.
func (p *jsonPrinter) opaque(columnType byte, data []byte) bool {
	data, ok := cutSized(data)
	if !ok {
		return false
	}
	switch columnType {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		if len(data) < 2 {
			return false
		}
		var err error
		p.text, err = appendDecimalText(p.text, data[2:], int(data[0]), int(data[1]))
		return err == nil
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_TIME, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		if len(data) != 8 {
			return false
		}
		p.temporal(columnType, int64(binary.LittleEndian.Uint64(data)))
	case mysql.MYSQL_TYPE_VAR_STRING:
		p.quoted(data)
	default:
		p.encoded(columnType, data)
	}
	return true
}

func (p *jsonPrinter) temporal(columnType byte, packed int64) {
	bits, negative := magnitude(packed)
	bits, micros := bits>>24, bits&(1<<24-1)
	to := append(p.text, '"')
	switch columnType {
	case mysql.MYSQL_TYPE_TIME:
		t := clockFromBits(bits, micros)
		t.negative = negative
		to = t.appendText(to, maxFractionDigits)
	case mysql.MYSQL_TYPE_DATE:
		to = dateTimeFromBits(bits, micros).appendDateText(to)
	default:
		d := dateTimeFromBits(bits, micros)
		to = d.appendText(append(d.appendDateText(to), ' '), maxFractionDigits)
	}
	p.text = append(to, '"')
}

// encoded writes base64 in lines of 76 characters.
func (p *jsonPrinter) encoded(columnType byte, data []byte) {
	const lineBytes = 76 / 4 * 3
	lineBreak := `\n`
	if p.rawLineBreaks {
		lineBreak = "\n"
	}
	to := append(strconv.AppendUint(append(p.text, `"base64:type`...), uint64(columnType), 10), ':')
	for ; len(data) > lineBytes; data = data[lineBytes:] {
		to = append(base64.StdEncoding.AppendEncode(to, data[:lineBytes]), lineBreak...)
	}
	p.text = append(base64.StdEncoding.AppendEncode(to, data), '"')
}

// cutSized returns the bytes that follow a variable-length size.
func cutSized(data []byte) ([]byte, bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, false
	}
	return data[n:][:size], true
}
