package binlog

import (
	"maps"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/ddl"
)

// The status variables of a query event that are needed, or whose size varies.
const (
	statusFlags              = 0
	statusSQLMode            = 1
	statusCharsets           = 4
	statusTimeZone           = 5
	statusCatalog            = 6
	statusInvoker            = 11
	statusDatabases          = 12
	statusExplicitTimestamps = 16
	statusUTF8MB4Collation   = 18
	statusAlterPhase         = 130 // MariaDB's, like the next
	statusDefaultCollations  = 131
)

// statusBytes has the sizes of the others.
var statusBytes = map[uint64]uint64{3: 4, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3, 17: 8, 19: 1, 20: 1, 128: 3, 129: 8}

// queryContext is what a query event says besides its statement.
type queryContext struct {
	ddl.Session
	// databases has all that MySQL changed for the statement, or nothing if they are not known.
	databases []string
	// undecided marks the start and the rollback of an ALTER that MariaDB logs in two phases.
	undecided bool
	// unread says that something which matters may have been missed.
	unread bool
}

func (d *dialect) readStatus(status []byte, database string) queryContext {
	const explicitTimestampsFlag, startsAlter, commitsAlter, rollsAlterBack = 1 << 24, 2, 4, 8
	c := queryContext{Session: ddl.Session{MariaDB: d.mariaDB, Version: d.version, Database: database, DefaultCollations: d.defaultCollations}}
	variables := fields{rest: status}
	for len(variables.rest) > 0 && !variables.short {
		switch code := variables.number(1); code {
		case statusFlags:
			c.ImplicitTimestamps = variables.number(4)&explicitTimestampsFlag == 0 && d.mariaDB
		case statusSQLMode:
			c.SQLMode = ddl.Mode(variables.number(8))
		case statusCharsets:
			c.Charset, c.LiteralCharset = d.charsets[variables.number(2)], d.charsets[variables.number(2)]
			variables.bytes(2)
		case statusTimeZone:
			if c.TimeZone = string(variables.bytes(variables.number(1))); c.TimeZone == "SYSTEM" && d.systemTimeZone == "UTC" {
				c.TimeZone = "UTC"
			}
		case statusCatalog:
			variables.bytes(variables.number(1))
		case statusInvoker:
			variables.bytes(variables.number(1))
			variables.bytes(variables.number(1))
		case statusDatabases:
			c.databases = readDatabases(&variables)
		case statusExplicitTimestamps:
			c.ImplicitTimestamps = variables.number(1) == 0
		case statusUTF8MB4Collation:
			c.setDefaultCollation("utf8mb4", d.collations[variables.number(2)])
		case statusDefaultCollations:
			for range variables.number(1) {
				c.setDefaultCollation(d.charsets[variables.number(2)], d.collations[variables.number(2)])
			}
		case statusAlterPhase:
			phase := variables.number(1)
			if c.undecided = phase&(startsAlter|rollsAlterBack) != 0; phase&(commitsAlter|rollsAlterBack) != 0 {
				variables.bytes(8) // the start's number
			}
		default:
			size, known := statusBytes[code]
			if !known { // MySQL writes them in order, so what matters came before
				c.unread = d.mariaDB
				return c
			}
			variables.bytes(size)
		}
	}
	c.unread = variables.short
	return c
}

func (c *queryContext) setDefaultCollation(charset, collation string) {
	if known, ok := c.DefaultCollations[charset]; ok && known != collation {
		c.DefaultCollations = maps.Clone(c.DefaultCollations)
		c.DefaultCollations[charset] = collation
	}
}

func readDatabases(from *fields) (names []string) {
	const tooMany = 254
	count := from.number(1)
	if count == tooMany {
		return nil
	}
	for range count {
		var name []byte
		for b := from.number(1); b != 0; b = from.number(1) {
			name = append(name, byte(b))
		}
		names = append(names, string(name))
	}
	return names
}
