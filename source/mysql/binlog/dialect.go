package binlog

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

// dialect is what it takes to read names and statements as the server did.
type dialect struct {
	mariaDB bool
	// version is that of the server which wrote the current file, such as 80403.
	version int
	// storesLowerCase and ignoresCase follow from lower_case_table_names.
	storesLowerCase, ignoresCase bool
	// charsets has the character set of each collation's number.
	charsets map[uint64]string
	// collations has the name of each number, and defaultCollations that of each charset.
	collations        map[uint64]string
	defaultCollations map[string]string
	systemTimeZone    string
}

func readDialect(conn *client.Conn, server session.Server) (*dialect, error) {
	names, err := session.QueryRow(conn, "SELECT @@global.lower_case_table_names, @@global.system_time_zone")
	if err != nil {
		return nil, err
	}
	view, name := "COLLATIONS", "COLLATION_NAME"
	if server.MariaDB && server.AtLeast(10, 10, 0) {
		view, name = "COLLATION_CHARACTER_SET_APPLICABILITY", "FULL_COLLATION_NAME" // only this one numbers the UCA 14 collations
	}
	collations, err := session.Query(conn, "SELECT ID, CHARACTER_SET_NAME, "+name+", IS_DEFAULT FROM information_schema."+view)
	if err != nil {
		return nil, err
	}
	d := &dialect{
		mariaDB: server.MariaDB, storesLowerCase: names[0] == "1", ignoresCase: names[0] != "0",
		charsets: map[uint64]string{}, collations: map[uint64]string{}, defaultCollations: map[string]string{},
		systemTimeZone: names[1],
	}
	for _, collation := range collations {
		if id, err := strconv.ParseUint(collation[0], 10, 64); err == nil {
			d.charsets[id], d.collations[id] = collation[1], collation[2]
		}
		if collation[3] == "Yes" {
			d.defaultCollations[collation[1]] = collation[2]
		}
	}
	return d, nil
}

func (d *dialect) setVersion(text string) {
	var major, minor, patch int
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch) // both servers always start so
	d.version = major*10000 + minor*100 + patch
}

// stored returns the name that the server keeps for a table that a statement names.
func (d *dialect) stored(id source.TableID) source.TableID {
	if d.storesLowerCase {
		return d.key(id)
	}
	return id
}

// key is the same for all names of one table.
func (d *dialect) key(id source.TableID) source.TableID {
	if d.ignoresCase {
		return source.TableID{Namespace: strings.ToLower(id.Namespace), Name: strings.ToLower(id.Name)}
	}
	return id
}
