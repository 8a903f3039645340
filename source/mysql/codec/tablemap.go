package codec

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/mysql"
)

var errShortMetadata = errors.New("the table map's metadata ends too soon")

// cellFormat is how a row image holds one column, as its table map says.
type cellFormat struct {
	logType byte
	// size and scale are the type's parameters, with lengths in bytes.
	size, scale int
	// A cell has either fixedBytes, or a length of lengthBytes before it.
	fixedBytes, lengthBytes int
}

// metadataBytes is how much metadata each type has in a table map.
var metadataBytes = [256]int{
	mysql.MYSQL_TYPE_FLOAT: 1, mysql.MYSQL_TYPE_DOUBLE: 1,
	mysql.MYSQL_TYPE_TIME2: 1, mysql.MYSQL_TYPE_DATETIME2: 1, mysql.MYSQL_TYPE_TIMESTAMP2: 1,
	mysql.MYSQL_TYPE_BLOB: 1, mysql.MYSQL_TYPE_GEOMETRY: 1, mysql.MYSQL_TYPE_JSON: 1, mysql.MYSQL_TYPE_VECTOR: 1,
	mysql.MYSQL_TYPE_NEWDECIMAL: 2, mysql.MYSQL_TYPE_BIT: 2, mysql.MYSQL_TYPE_VARCHAR: 2, mysql.MYSQL_TYPE_STRING: 2,
	typeCompressedBlob: 1, typeCompressedVarchar: 2,
}

// plainBytes is the size of the types whose metadata does not change it.
var plainBytes = [256]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 3, mysql.MYSQL_TYPE_LONG: 4,
	mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_FLOAT: 4, mysql.MYSQL_TYPE_DOUBLE: 8, mysql.MYSQL_TYPE_YEAR: 1,
	mysql.MYSQL_TYPE_DATE: 3, mysql.MYSQL_TYPE_TIME: 3, mysql.MYSQL_TYPE_DATETIME: 8, mysql.MYSQL_TYPE_TIMESTAMP: 4,
	mysql.MYSQL_TYPE_TIME2: 3, mysql.MYSQL_TYPE_DATETIME2: 5, mysql.MYSQL_TYPE_TIMESTAMP2: 4,
}

// nextFormat reads one column's entry of a table map.
func nextFormat(logType byte, metadata []byte) (c cellFormat, rest []byte, err error) {
	n := metadataBytes[logType]
	if len(metadata) < n {
		return c, nil, errShortMetadata
	}
	metadata, rest = metadata[:n], metadata[n:]
	c = cellFormat{logType: logType, fixedBytes: plainBytes[logType]}
	valid := true
	switch logType {
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_DATETIME2, mysql.MYSQL_TYPE_TIMESTAMP2:
		c.scale = int(metadata[0])
		c.fixedBytes += fractionSize(c.scale)
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		c.size, c.scale = int(metadata[0]), int(metadata[1])
		if valid = c.scale <= c.size; valid {
			c.fixedBytes = packedDecimalSize(c.size, c.scale)
		}
	case mysql.MYSQL_TYPE_BIT:
		c.size = int(metadata[1])*8 + int(metadata[0])
		c.fixedBytes = (c.size + 7) / 8
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_VECTOR, typeCompressedBlob:
		c.lengthBytes = int(metadata[0])
		valid = c.lengthBytes >= 1 && c.lengthBytes <= 4
	case mysql.MYSQL_TYPE_VARCHAR, typeCompressedVarchar:
		c.setMaxLength(int(littleEndian(metadata)))
	case mysql.MYSQL_TYPE_STRING:
		// The first byte is the real type, with the top two bits of the length mixed in.
		const lengthBits = 0x30
		if c.logType = metadata[0] | lengthBits; c.logType == mysql.MYSQL_TYPE_STRING {
			c.setMaxLength(int(^metadata[0]&lengthBits)<<4 | int(metadata[1]))
		} else {
			c.fixedBytes = int(metadata[1])
			valid = (c.logType == mysql.MYSQL_TYPE_ENUM || c.logType == mysql.MYSQL_TYPE_SET) && c.fixedBytes <= 8
		}
	default:
		valid = c.fixedBytes > 0
	}
	if !valid {
		return c, nil, fmt.Errorf("the table map has the unknown column type %d with metadata %v", logType, metadata)
	}
	return c, rest, nil
}

func (c *cellFormat) setMaxLength(bytes int) {
	c.size, c.lengthBytes = bytes, 1
	if bytes > 255 {
		c.lengthBytes = 2
	}
}

// cut splits off one cell, without its length.
func (c *cellFormat) cut(data []byte) (cell, rest []byte, ok bool) {
	if len(data) < c.lengthBytes {
		return nil, nil, false
	}
	size := uint64(c.fixedBytes)
	for i, b := range data[:c.lengthBytes] {
		size |= uint64(b) << (8 * i)
	}
	if data = data[c.lengthBytes:]; uint64(len(data)) < size {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// holds reports whether the format is one in which the server logs the column.
func (c *cellFormat) holds(column *Column) bool {
	kind := column.Kind
	textBytes := column.Size * MaxCharBytes(column.Charset)
	switch c.logType {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return kind == Integer && c.fixedBytes == column.Size
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return kind == Decimal && c.size == column.Size && c.scale == column.Scale
	case mysql.MYSQL_TYPE_BIT:
		return kind == Bit && c.size == column.Size
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_DATETIME2, mysql.MYSQL_TYPE_TIMESTAMP2:
		return kind == loggedKinds[c.logType] && c.scale == column.Scale
	case mysql.MYSQL_TYPE_STRING:
		return kind == Char && c.size == textBytes || (kind == UUID || kind == Inet6) && c.size == 16 || kind == Inet4 && c.size == 4
	case mysql.MYSQL_TYPE_VARCHAR:
		return kind == Varchar && c.size == textBytes || kind == Vector // MariaDB's
	case typeCompressedVarchar:
		return kind == Varchar && c.size == textBytes+1
	case mysql.MYSQL_TYPE_BLOB, typeCompressedBlob:
		return kind == Blob && c.lengthBytes == column.Size
	default:
		return kind == loggedKinds[c.logType]
	}
}

var loggedKinds = [256]Kind{
	mysql.MYSQL_TYPE_FLOAT: Float, mysql.MYSQL_TYPE_DOUBLE: Double, mysql.MYSQL_TYPE_YEAR: Year, mysql.MYSQL_TYPE_DATE: Date,
	mysql.MYSQL_TYPE_TIME: Time, mysql.MYSQL_TYPE_DATETIME: DateTime, mysql.MYSQL_TYPE_TIMESTAMP: Timestamp,
	mysql.MYSQL_TYPE_TIME2: Time, mysql.MYSQL_TYPE_DATETIME2: DateTime, mysql.MYSQL_TYPE_TIMESTAMP2: Timestamp,
	mysql.MYSQL_TYPE_ENUM: Enum, mysql.MYSQL_TYPE_SET: Set, mysql.MYSQL_TYPE_JSON: JSON,
	mysql.MYSQL_TYPE_GEOMETRY: Geometry, mysql.MYSQL_TYPE_VECTOR: Vector,
}

// addOldFraction sizes MariaDB 5.3's temporal types, of whose fractions a table map says nothing.
func (c *cellFormat) addOldFraction(digits int) {
	switch c.logType {
	case mysql.MYSQL_TYPE_TIME:
		c.fixedBytes = oldTimeSizes[digits]
	case mysql.MYSQL_TYPE_DATETIME:
		c.fixedBytes = oldDateTimeSizes[digits]
	case mysql.MYSQL_TYPE_TIMESTAMP:
		c.fixedBytes += fractionSize(digits)
	}
}

// cutNullBitmap splits off the start of a row image, which has a bit for each present column.
func cutNullBitmap(columns int, present, data []byte) (nulls, rest []byte, err error) {
	if len(present) < (columns+7)/8 {
		return nil, nil, errors.New("the event's column bitmap is too short")
	}
	count := 0
	for _, b := range present[:columns/8] {
		count += bits.OnesCount8(b)
	}
	if odd := columns % 8; odd > 0 {
		count += bits.OnesCount8(present[columns/8] << (8 - odd))
	}
	size := (count + 7) / 8
	if len(data) < size {
		return nil, nil, errTruncated
	}
	return data[:size], data[size:], nil
}
