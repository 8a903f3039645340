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
}

func readDialect(conn *client.Conn, server session.Server) (*dialect, error) {
	names, err := session.QueryRow(conn, "SELECT @@global.lower_case_table_names")
	if err != nil {
		return nil, err
	}
	view := "COLLATIONS"
	if server.MariaDB && server.AtLeast(10, 10, 0) {
		view = "COLLATION_CHARACTER_SET_APPLICABILITY" // only this one numbers the UCA 14 collations
	}
	collations, err := session.Query(conn, "SELECT ID, CHARACTER_SET_NAME FROM information_schema."+view)
	if err != nil {
		return nil, err
	}
	d := &dialect{
		mariaDB: server.MariaDB, storesLowerCase: names[0] == "1", ignoresCase: names[0] != "0",
		charsets: map[uint64]string{},
	}
	for _, collation := range collations {
		if id, err := strconv.ParseUint(collation[0], 10, 64); err == nil {
			d.charsets[id] = collation[1]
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
