package paimon

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// KeepGroups, called before the first Read, drops the row groups for which mayHold is false.
// bounds has one column, and two rows: a lower and an upper bound of the group's first key
// column, in the order of row.Compare. It is valid only during the call. A group without usable
// bounds is kept.
func (r *DataReader) KeepGroups(mayHold func(bounds *row.Batch) bool) {
	r.keepGroups(r.firstKeyType, func(group rowGroup) format.Statistics { return group.keyStatistics }, mayHold)
}

// KeepGroupsBy is KeepGroups for the bounds of one of the wanted columns.
func (r *DataReader) KeepGroupsBy(column int, wanted row.Type, mayHold func(bounds *row.Batch) bool) {
	reader := r.values[column]
	if reader == nil || reader.field.Type != wanted {
		return
	}
	r.keepGroups(wanted, func(group rowGroup) (statistics format.Statistics) {
		if chunk, ok := group.ColumnChunks()[reader.index].(*parquet.FileColumnChunk); ok {
			if least, greatest, ok := chunk.Bounds(); ok {
				statistics.MinValue, statistics.MaxValue = least.Bytes(), greatest.Bytes()
			}
		}
		return statistics
	}, mayHold)
}

func (r *DataReader) keepGroups(of row.Type, statistics func(rowGroup) format.Statistics, mayHold func(bounds *row.Batch) bool) {
	bounds := row.NewBatch([]row.Type{of})
	r.groups = slices.DeleteFunc(r.groups, func(group rowGroup) bool { return readBounds(statistics(group), bounds) && !mayHold(bounds) })
}

func readBounds(statistics format.Statistics, into *row.Batch) bool {
	into.Reset()
	v := &into.Columns[0]
	if !appendBound(v, statistics.MinValue) || len(statistics.MaxValue) == 0 || !appendBound(v, statistics.MaxValue) {
		return false
	}
	into.Ops = append(into.Ops, row.Insert, row.Insert)
	if v.Type.Kind == row.Float || v.Type.Kind == row.Double {
		widened, ok := floatBounds(v)
		if !ok {
			return false
		}
		*v = widened
	}
	return row.Compare(v, 0, v, 1) <= 0
}

// appendBound is the inverse of appendPlain, and also takes byte strings.
func appendBound(v *row.Vector, plain []byte) bool {
	switch physical := physicalType(v.Type); {
	case physical == format.ByteArray:
		v.AppendBytes(plain)
	case len(plain) != plainWidth(v.Type):
		return false
	case physical == format.FixedLenByteArray:
		appendWideDecimal(v, plain)
	case physical == format.Boolean:
		v.AppendInt(int64(plain[0]))
	case physical == format.Int32:
		v.AppendInt(int64(int32(binary.LittleEndian.Uint32(plain))))
	case physical == format.Float:
		v.AppendInt(int64(binary.LittleEndian.Uint32(plain)))
	case storedAsMillis(v.Type):
		v.AppendInt(int64(binary.LittleEndian.Uint64(plain)) * 1000)
	default:
		v.AppendInt(int64(binary.LittleEndian.Uint64(plain)))
	}
	return true
}
