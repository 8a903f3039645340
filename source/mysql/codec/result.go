package codec

import (
	"encoding/binary"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// ResultDecoder decodes the rows of a prepared SELECT of all of a table's fields. The session
// must be in UTC and leave text in each column's own charset.
type ResultDecoder struct {
	definition *Definition
	// fixedBytes has each column's size, or 0 if a length precedes its values.
	fixedBytes []int
	onLoss     source.LossFunc
}

// resultBytes is the size of the types that the binary protocol sends with no length.
var resultBytes = [256]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 4, mysql.MYSQL_TYPE_LONG: 4,
	mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_FLOAT: 4, mysql.MYSQL_TYPE_DOUBLE: 8, mysql.MYSQL_TYPE_YEAR: 2,
}

// NewResultDecoder returns an error if the result's columns contradict the definition.
func (d *Definition) NewResultDecoder(columns []*mysql.Field, onLoss source.LossFunc) (*ResultDecoder, error) {
	if len(columns) != len(d.fields) {
		return nil, fmt.Errorf("the server sent %d columns instead of %d", len(columns), len(d.fields))
	}
	decoder := &ResultDecoder{definition: d, fixedBytes: make([]int, len(columns)), onLoss: onLoss}
	for i, column := range columns {
		if !d.fields[i].isSentAs(column) {
			return nil, fmt.Errorf("column %s has another type now", d.fields[i].name)
		}
		decoder.fixedBytes[i] = resultBytes[column.Type]
	}
	return decoder, nil
}

func (c *Column) isSentAs(sent *mysql.Field) bool {
	switch sent.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return c.Kind == Integer && c.Size == plainBytes[sent.Type] && c.Unsigned == (sent.Flag&mysql.UNSIGNED_FLAG != 0)
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return c.Kind == Decimal && c.Scale == int(sent.Decimal)
	case mysql.MYSQL_TYPE_BIT:
		return c.Kind == Bit && c.Size == int(sent.ColumnLength)
	case mysql.MYSQL_TYPE_TIME, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return c.Kind == loggedKinds[sent.Type] && c.Scale == int(sent.Decimal)
	case mysql.MYSQL_TYPE_STRING:
		return c.Kind == Char || c.Kind == Enum || c.Kind == Set || c.Kind == UUID || c.Kind == Inet4 || c.Kind == Inet6
	case mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_VARCHAR:
		return c.Kind == Varchar || c.Kind == Vector
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB:
		return c.Kind == Blob || c.Kind == Vector
	default:
		return c.Kind == loggedKinds[sent.Type]
	}
}

// Decode appends one row packet as an insert.
func (d *ResultDecoder) Decode(packet []byte, into *row.Batch) error {
	if err := d.appendRow(packet, into.Columns); err != nil {
		into.Truncate(into.Len())
		return err
	}
	into.Ops = append(into.Ops, row.Insert)
	return nil
}

func (d *ResultDecoder) appendRow(packet []byte, vectors []row.Vector) error {
	const firstNullBit = 8 + 2 // after the header byte and two spare bits
	fields := d.definition.fields
	valuesStart := (firstNullBit + len(fields) + 7) / 8
	if len(packet) < valuesStart {
		return fmt.Errorf("%s: %w", d.definition.id, errTruncated)
	}
	data := packet[valuesStart:]
	for i := range fields {
		f := &fields[i]
		if bitIsSet(packet, firstNullBit+i) {
			if f.key {
				return d.definition.settle(f, errNullKey, nil)
			}
			vectors[i].AppendAbsent(row.Null)
			continue
		}
		cell, rest, ok := cutResultCell(data, d.fixedBytes[i])
		if !ok {
			return d.definition.settle(f, errTruncated, nil)
		}
		if err := f.appendResultCell(&vectors[i], cell); err != nil {
			if err := d.definition.settle(f, err, d.onLoss); err != nil {
				return err
			}
		}
		data = rest
	}
	if len(data) > 0 {
		return fmt.Errorf("%s: a row has more values than columns", d.definition.id)
	}
	return nil
}

func cutResultCell(data []byte, fixedBytes int) (cell, rest []byte, ok bool) {
	size, start := uint64(fixedBytes), 0
	if fixedBytes == 0 {
		if len(data) == 0 {
			return nil, nil, false
		}
		size, start = uint64(data[0]), 1
		// From here the first byte says how long the length is.
		const longLength = 0xFC
		if size >= longLength {
			if start += [...]int{2, 3, 8, 8}[size-longLength]; len(data) < start {
				return nil, nil, false
			}
			size = littleEndian(data[1:start])
		}
	}
	if data = data[start:]; uint64(len(data)) < size {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

func (f *field) appendResultCell(to *row.Vector, cell []byte) error {
	switch f.Kind {
	case Integer:
		return f.appendInteger(to, cell)
	case Year:
		to.AppendInt(int64(littleEndian(cell)))
	case Float, Double:
		f.appendFloat(to, cell)
	case Decimal:
		return f.appendDecimal(to, cell)
	case Bit:
		return f.appendBits(to, cell)
	case Date, DateTime, Timestamp:
		return f.appendDateTime(to, resultDateTime(cell))
	case Time:
		f.appendTime(to, resultTime(cell))
	case Geometry, Vector:
		to.AppendBytes(cell)
	default:
		return f.appendText(to, cell)
	}
	return nil
}

// resultDateTime reads a value from which the server has cut the parts that are zero.
func resultDateTime(cell []byte) dateTime {
	var b [11]byte
	copy(b[:], cell)
	return dateTime{uint64(binary.LittleEndian.Uint16(b[:])), uint64(b[2]), uint64(b[3]), resultClock(b[4:])}
}

func resultTime(cell []byte) clockTime {
	var b [12]byte
	copy(b[:], cell)
	t := resultClock(b[5:])
	t.negative = b[0] != 0
	t.hour += 24 * uint64(binary.LittleEndian.Uint32(b[1:]))
	return t
}

func resultClock(b []byte) clockTime {
	return clockTime{hour: uint64(b[0]), minute: uint64(b[1]), second: uint64(b[2]), micros: uint64(binary.LittleEndian.Uint32(b[3:]))}
}
