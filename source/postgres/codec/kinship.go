package codec

import "github.com/jackc/pgx/v5/pgtype"

// families has well-known types. Without a rewrite, a column cannot go from one family to another.
var families = map[uint32]uint32{
	pgtype.BoolOID: pgtype.BoolOID, pgtype.Int2OID: pgtype.Int2OID, pgtype.Int8OID: pgtype.Int8OID,
	pgtype.Int4OID: pgtype.Int4OID, pgtype.OIDOID: pgtype.Int4OID,
	pgtype.Float4OID: pgtype.Float4OID, pgtype.Float8OID: pgtype.Float8OID, pgtype.NumericOID: pgtype.NumericOID,
	pgtype.DateOID: pgtype.DateOID, pgtype.TimestampOID: pgtype.TimestampOID, pgtype.TimestamptzOID: pgtype.TimestampOID,
	pgtype.TextOID: pgtype.TextOID, pgtype.VarcharOID: pgtype.TextOID, pgtype.BPCharOID: pgtype.TextOID,
	pgtype.ByteaOID: pgtype.ByteaOID, pgtype.UUIDOID: pgtype.UUIDOID, pgtype.JSONOID: pgtype.JSONOID, pgtype.JSONBOID: pgtype.JSONBOID,
}

// printAlike reports whether two types give the same text for the same stored value.
func printAlike(a, b uint32) bool {
	plain := func(oid uint32) bool { return oid == pgtype.TextOID || oid == pgtype.VarcharOID }
	return a == b || plain(a) && plain(b)
}

// MayHaveBeen reports whether the column could have come from a type without a rewrite.
func (c Column) MayHaveBeen(typeOID uint32) bool {
	former, present := families[typeOID], families[c.BaseOID]
	return former == 0 || c.Delimiter == 0 && (present == 0 || present == former)
}

// Reads reports whether what the column logged while it had a type is the text of its present values.
func (c Column) Reads(typeOID uint32) bool {
	return typeOID == c.TypeOID || c.Delimiter == 0 && printAlike(typeOID, c.BaseOID)
}

// Keeps reports whether the mirror's values stay true if a column becomes c without a rewrite.
func (c Column) Keeps(former Column) bool {
	return printAlike(former.BaseOID, c.BaseOID) && former.Delimiter == c.Delimiter && former.baseType().Kind == c.baseType().Kind
}
