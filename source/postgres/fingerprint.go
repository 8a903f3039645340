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
	aspectKey
	aspectIdentity
	aspectMembership
	// aspectLayout is all else that a definition holds. Only a change of this one may be followed.
	aspectLayout
	aspects
)

var aspectCauses = [aspectLayout]string{
	aspectTable:      "another table has taken its name",
	aspectKey:        "its key changed",
	aspectIdentity:   "it lost its replica identity",
	aspectMembership: "it left the publication, or the publication changed",
}

// fingerprint has a digest for each aspect of the catalog whose change outdates a definition.
type fingerprint [aspects]string

func (c *catalog) fingerprint(t *table) fingerprint {
	var parts [aspects]bytes.Buffer
	fmt.Fprintf(&parts[aspectTable], "%d %q %q", t.oid, t.id.Namespace, t.id.Name)
	if key := t.key(); key != nil {
		for _, name := range key.columns {
			if _, column := t.column(name); column != nil {
				fmt.Fprintln(&parts[aspectKey], column.number)
			}
		}
		fmt.Fprint(&parts[aspectKey], key.immediate)
		fmt.Fprint(&parts[aspectIdentity], c.identityFault(t, key) == nil)
	}
	layout := &parts[aspectLayout]
	fmt.Fprintf(layout, "%d %q\n", t.lastNumber, t.comment)
	for _, column := range t.columns {
		// changedBy stands for the column's name and type, and shows a change that was undone.
		base, _, _ := c.types.resolve(column)
		fmt.Fprintf(layout, "%d %d %q %q %q %s\n", column.number, column.changedBy, column.expression, column.comment,
			c.types[column.typeOID].name, c.types.shape(base, len(c.types[base].labels)))
	}
	for _, r := range t.relations() {
		fmt.Fprintln(layout, r.oid, r.attachedBy, r.file)
	}
	var f fingerprint
	for aspect := range f {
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

// breach names a change that cannot be followed, or nothing.
func (f fingerprint) breach(other fingerprint) string {
	for aspect := range aspectLayout {
		if f[aspect] != other[aspect] {
			return aspectCauses[aspect]
		}
	}
	return ""
}
