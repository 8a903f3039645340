package binlog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// gtid names a transaction: by origin and tag on MySQL, by domain and server on MariaDB.
type gtid struct {
	origin         [16]byte
	tag            mysql.Tag
	domain, server uint32
	// number is 0 for an anonymous transaction.
	number uint64
}

// gtidSet is the transactions up to a point, in one of the two servers' forms.
type gtidSet interface {
	add(id *gtid)
	clone() gtidSet
	String() string
}

type mySQLGTIDs struct{ set mysql.MysqlGTIDSet }

func parseMySQLGTIDs(text string) (gtidSet, error) {
	set := mysql.NewMysqlGTIDSet()
	if err := set.Update(text); err != nil {
		return nil, fmt.Errorf("%q is not a MySQL GTID set", text)
	}
	return &mySQLGTIDs{set}, nil
}

func (g *mySQLGTIDs) add(id *gtid) {
	number := int64(id.number)
	// The usual case, without the library's allocations.
	if runs := g.set[id.origin][id.tag]; len(runs) > 0 && runs[len(runs)-1].Stop == number {
		runs[len(runs)-1].Stop++
		return
	}
	g.set.AddGTIDWithTag(id.origin, id.tag, number)
}

func (g *mySQLGTIDs) clone() gtidSet { return &mySQLGTIDs{*g.set.Clone().(*mysql.MysqlGTIDSet)} }

func (g *mySQLGTIDs) String() string { return g.set.String() }

// mariaDBGTIDs has the last transaction of each domain.
type mariaDBGTIDs map[uint32]mysql.MariadbGTID

func parseMariaDBGTIDs(text string) (gtidSet, error) {
	set := mariaDBGTIDs{}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		id, err := mysql.ParseMariadbGTID(part)
		if err != nil {
			return nil, fmt.Errorf("%q is not a MariaDB GTID", part)
		}
		set[id.DomainID] = *id
	}
	return set, nil
}

func (g mariaDBGTIDs) add(id *gtid) {
	g[id.domain] = mysql.MariadbGTID{DomainID: id.domain, ServerID: id.server, SequenceNumber: id.number}
}

func (g mariaDBGTIDs) clone() gtidSet { return maps.Clone(g) }

func (g mariaDBGTIDs) String() string {
	var parts []string
	for _, domain := range slices.Sorted(maps.Keys(g)) {
		parts = append(parts, fmt.Sprintf("%d-%d-%d", domain, g[domain].ServerID, g[domain].SequenceNumber))
	}
	return strings.Join(parts, ",")
}
