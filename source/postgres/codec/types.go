package codec

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

const maxFractionDigits = 6

// Type is the type of the column's mirror.
func (c Column) Type() row.Type {
	if c.Delimiter != 0 {
		return row.ArrayOf(c.baseType())
	}
	return c.baseType()
}

func (c Column) baseType() row.Type {
	switch c.BaseOID {
	case pgtype.BoolOID:
		return row.Type{Kind: row.Boolean}
	case pgtype.Int2OID:
		return row.Type{Kind: row.SmallInt}
	case pgtype.Int4OID:
		return row.Type{Kind: row.Int}
	case pgtype.Int8OID, pgtype.OIDOID:
		return row.Type{Kind: row.BigInt}
	case pgtype.Float4OID:
		return row.Type{Kind: row.Float}
	case pgtype.Float8OID:
		return row.Type{Kind: row.Double}
	case pgtype.NumericOID:
		return numericType(c.BaseModifier)
	case pgtype.DateOID:
		return row.Type{Kind: row.Date}
	case pgtype.TimestampOID:
		return row.Type{Kind: row.Timestamp, Precision: fractionDigits(c.BaseModifier)}
	case pgtype.TimestamptzOID:
		return row.Type{Kind: row.ZonedTimestamp, Precision: fractionDigits(c.BaseModifier)}
	case pgtype.ByteaOID:
		return row.Type{Kind: row.Bytes}
	default:
		return row.Type{Kind: row.String}
	}
}

func fractionDigits(modifier int32) int {
	if modifier < 0 {
		return maxFractionDigits
	}
	return min(int(modifier), maxFractionDigits)
}

// numericType widens a scale that is negative or above the precision, which Paimon lacks.
// Past its offset, the modifier has the precision in its high half and an 11-bit signed scale.
func numericType(modifier int32) row.Type {
	const offset = 4
	precision, scale := int((modifier-offset)>>16), int((modifier-offset)<<21>>21)
	digits := max(precision-scale, 0) + max(scale, 0)
	if modifier < offset || precision < 1 || digits > row.MaxPrecision {
		return row.Type{Kind: row.String}
	}
	return row.Type{Kind: row.Decimal, Precision: digits, Scale: max(scale, 0)}
}
