package codec

// Native is what a table's definition holds besides its fields. It is stored in checkpoints.
type Native struct {
	Version int    `json:"version"`
	OID     uint32 `json:"oid"`
	// Partitioned says that the table's rows are those of its partitions. Any other is read with ONLY.
	Partitioned bool `json:"partitioned,omitempty"`
	// Partitions has the OIDs of all the relations under it.
	Partitions []uint32 `json:"partitions,omitempty"`
	// DeferrableKey says that two rows may share a key inside a transaction.
	DeferrableKey bool `json:"deferrableKey,omitempty"`
	// Columns has one entry for each field.
	Columns []Column `json:"columns"`
	// Fingerprint sums up all in the catalog whose change means that the table must be copied again.
	Fingerprint string `json:"fingerprint"`
}

// Column is a column as the catalog declares it.
type Column struct {
	// TypeOID and Modifier are as a relation message gives them.
	TypeOID  uint32 `json:"typeOid"`
	Modifier int32  `json:"modifier"`
	// TypeSQL is the type as format_type prints it, with its schema, for casts.
	TypeSQL string `json:"typeSql"`
	// CollationSQL is the quoted name of the column's collation, if its type has one.
	CollationSQL string `json:"collationSql,omitempty"`
	// BaseOID and BaseModifier are those of the values or, for an array, of its elements, once
	// every domain is resolved.
	BaseOID      uint32 `json:"baseOid"`
	BaseModifier int32  `json:"baseModifier"`
	// Delimiter separates an array's elements, and is 0 for any other type.
	Delimiter byte `json:"delimiter,omitempty"`
	// Expression is a generated column's SQL, and Inputs the indexes of the columns that it reads.
	Expression string `json:"expression,omitempty"`
	Inputs     []int  `json:"inputs,omitempty"`
}
