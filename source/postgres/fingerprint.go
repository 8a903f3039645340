package postgres

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// The aspects of a table, in the order in which a change is best explained. The order and
// what each sums up are part of the checkpoint's format: to change either copies every table again.
const (
	aspectTable = iota
	aspectColumns
	aspectTypes
	aspectKey
	aspectIdentity
	aspectPartitions
	aspectStorage
	aspectMembership
	aspects
)

var aspectCauses = [aspects]string{
	aspectTable:      "another table has taken its name",
	aspectColumns:    "its columns changed",
	aspectTypes:      "a type that it uses changed",
	aspectKey:        "its key changed",
	aspectIdentity:   "it lost its replica identity",
	aspectPartitions: "a partition was added, detached or dropped",
	aspectStorage:    "it was truncated or rewritten",
	aspectMembership: "it left the publication, or the publication changed",
}

// fingerprint has a digest for each aspect of the catalog whose change makes a mirror stale.
type fingerprint [aspects]string

func (c *catalog) fingerprint(t *table) fingerprint {
	var parts [aspects]bytes.Buffer
	fmt.Fprintf(&parts[aspectTable], "%d %q %q", t.oid, t.id.Namespace, t.id.Name)
	for _, column := range t.columns {
		// A default for the old rows comes only with a new column, and so with a new number.
		fmt.Fprintf(&parts[aspectColumns], "%d %q %d %d %d %q %q\n",
			column.number, column.name, column.typeOID, column.modifier, column.collation, column.generated, column.expression)
		c.types.writeShape(&parts[aspectTypes], column.typeOID)
	}
	if key := t.key(); key != nil {
		fmt.Fprintf(&parts[aspectKey], "%q %t", key.columns, key.immediate)
		fmt.Fprint(&parts[aspectIdentity], c.identityFault(t, key) == nil)
	}
	// Even a partition that is born empty counts. Dropping it leaves no trace in the catalog,
	// so only a definition that knows of it can tell that its rows are gone.
	for _, r := range t.relations() {
		fmt.Fprintln(&parts[aspectPartitions], r.oid, r.attachedBy)
		fmt.Fprintln(&parts[aspectStorage], r.file, r.unlogged)
	}
	var f fingerprint
	for aspect := range aspectMembership {
		f[aspect] = digest(parts[aspect].Bytes())
	}
	f[aspectMembership] = t.membership
	return f
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

func (f fingerprint) String() string { return strings.Join(f[:], "-") }

// parseFingerprint is the inverse of String. Any other text gives one that no table has.
func parseFingerprint(text string) (f fingerprint) {
	copy(f[:], strings.Split(text, "-"))
	return f
}

// difference says what changed, or nothing.
func (f fingerprint) difference(other fingerprint) string {
	for aspect := range f {
		if f[aspect] != other[aspect] {
			return aspectCauses[aspect]
		}
	}
	return ""
}
