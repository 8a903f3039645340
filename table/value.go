package table

import (
	"math"

	"github.com/cdc-sinkd/cdc-sinkd/internal/cast"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// valueOf returns entry i in the form that Rows.Value documents.
func valueOf(v *row.Vector, i int) any {
	if v.States[i] != row.Present {
		return nil
	}
	switch v.Type.Kind {
	case row.Boolean:
		return v.Ints[i] != 0
	case row.TinyInt, row.SmallInt, row.Int, row.BigInt:
		return v.Ints[i]
	case row.Float:
		return math.Float32frombits(uint32(v.Ints[i]))
	case row.Double:
		return math.Float64frombits(uint64(v.Ints[i]))
	case row.Bytes:
		return append([]byte{}, v.Bytes(i)...)
	case row.Date, row.Timestamp, row.ZonedTimestamp:
		return cast.Time(v, i)
	case row.Array:
		elements := cast.Elements(v, i)
		values := make([]any, elements.Len())
		for e := range values {
			values[e] = valueOf(&elements, e)
		}
		return values
	default:
		return string(cast.AppendText(nil, v, i))
	}
}
