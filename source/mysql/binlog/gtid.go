package binlog

import (
	"cmp"
	"fmt"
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
	has(id *gtid) bool
	// holds reports whether the set has all of another, and meets whether they share a writer.
	holds(other gtidSet) bool
	meets(other gtidSet) bool
	// newest is the part that a server needs to be told, which implies the rest.
	newest() gtidSet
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

func (g *mySQLGTIDs) has(id *gtid) bool {
	number := int64(id.number)
	return slices.ContainsFunc(g.set[id.origin][id.tag], func(run mysql.Interval) bool { return run.Start <= number && number < run.Stop })
}

func (g *mySQLGTIDs) holds(other gtidSet) bool {
	theirs, ok := other.(*mySQLGTIDs)
	return ok && g.set.Contain(&theirs.set)
}

func (g *mySQLGTIDs) meets(other gtidSet) bool {
	if theirs, ok := other.(*mySQLGTIDs); ok {
		for origin := range theirs.set {
			if len(g.set[origin]) > 0 {
				return true
			}
		}
	}
	return false
}

func (g *mySQLGTIDs) newest() gtidSet { return g }

func (g *mySQLGTIDs) clone() gtidSet { return &mySQLGTIDs{*g.set.Clone().(*mysql.MysqlGTIDSet)} }

func (g *mySQLGTIDs) String() string { return g.set.String() }

// mariaDBGTIDs has each server's last transaction in each domain. Later ones come later.
type mariaDBGTIDs struct{ ids []gtid }

func parseMariaDBGTIDs(text string) (gtidSet, error) {
	set := &mariaDBGTIDs{}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		id, err := mysql.ParseMariadbGTID(part)
		if err != nil {
			return nil, fmt.Errorf("%q is not a MariaDB GTID", part)
		}
		set.add(&gtid{domain: id.DomainID, server: id.ServerID, number: id.SequenceNumber})
	}
	return set, nil
}

func (id *gtid) sameWriter(other gtid) bool {
	return id.domain == other.domain && id.server == other.server
}

func (g *mariaDBGTIDs) add(id *gtid) { g.ids = append(slices.DeleteFunc(g.ids, id.sameWriter), *id) }

func (g *mariaDBGTIDs) has(id *gtid) bool {
	at := slices.IndexFunc(g.ids, id.sameWriter)
	return at >= 0 && g.ids[at].number >= id.number
}

func (g *mariaDBGTIDs) holds(other gtidSet) bool {
	theirs, ok := other.(*mariaDBGTIDs)
	return ok && !slices.ContainsFunc(theirs.ids, func(id gtid) bool { return !g.has(&id) })
}

func (g *mariaDBGTIDs) meets(other gtidSet) bool {
	theirs, ok := other.(*mariaDBGTIDs)
	return ok && slices.ContainsFunc(theirs.ids, func(id gtid) bool { return slices.ContainsFunc(g.ids, id.sameWriter) })
}

func (g *mariaDBGTIDs) newest() gtidSet {
	last := &mariaDBGTIDs{}
	for _, id := range g.ids {
		last.ids = append(slices.DeleteFunc(last.ids, func(earlier gtid) bool { return earlier.domain == id.domain }), id)
	}
	return last
}

func (g *mariaDBGTIDs) clone() gtidSet { return &mariaDBGTIDs{slices.Clone(g.ids)} }

func (g *mariaDBGTIDs) String() string {
	var parts []string
	for _, id := range slices.SortedStableFunc(slices.Values(g.ids), func(a, b gtid) int { return cmp.Compare(a.domain, b.domain) }) {
		parts = append(parts, fmt.Sprintf("%d-%d-%d", id.domain, id.server, id.number))
	}
	return strings.Join(parts, ",")
}

func parseGTIDs(text string, mariaDB bool) (gtidSet, error) {
	if mariaDB {
		return parseMariaDBGTIDs(text)
	}
	return parseMySQLGTIDs(text)
}
