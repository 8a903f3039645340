package binlog

import (
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/ddl"
)

// The status variables that both servers write first, up to the last that we need.
const (
	statusFlags         = 0
	statusSQLMode       = 1
	statusAutoIncrement = 3
	statusCharsets      = 4
	statusCatalog       = 6
)

func (a *assembler) query(e *event) (err error) {
	const threadAndTimeBytes, errorCodeBytes = 8, 2
	body := fields{rest: e.body}
	body.bytes(threadAndTimeBytes)
	databaseBytes := body.number(1)
	body.bytes(errorCodeBytes)
	status := body.bytes(body.number(2))
	database := body.bytes(databaseBytes)
	body.bytes(1)
	if err := body.err(); err != nil {
		return err
	}
	text := body.rest
	if e.kind == compressedQueryEvent {
		if text, err = a.inflater.inflate(nil, text); err != nil {
			return err
		}
	}
	if string(text) == "BEGIN" { // nearly every query event is this one
		a.group.begun = true
		return nil
	}
	a.follow(ddl.Classify(string(text), a.dialect.session(status, string(database))))
	return nil
}

func (d *dialect) session(status []byte, database string) ddl.Session {
	session := ddl.Session{MariaDB: d.mariaDB, Version: d.version, Database: database}
	for variables := (fields{rest: status}); len(variables.rest) > 0; {
		switch variables.number(1) {
		case statusFlags, statusAutoIncrement:
			variables.bytes(4)
		case statusSQLMode:
			session.SQLMode = variables.number(8)
		case statusCatalog:
			variables.bytes(variables.number(1))
		case statusCharsets:
			session.Charset = d.charsets[variables.number(2)]
			return session
		default:
			return session
		}
	}
	return session
}

func (a *assembler) follow(statement ddl.Statement) {
	switch statement.Kind {
	case ddl.Begin:
		a.group.begun = true
	case ddl.Commit:
		a.endGroup(&a.open)
	case ddl.Rollback:
		a.open.rollBack()
		a.endGroup(&a.open)
	case ddl.Savepoint:
		a.open.setSavepoint(statement.Savepoint)
	case ddl.RollbackToSavepoint:
		a.open.rollBackTo(statement.Savepoint)
	case ddl.CommitXA, ddl.RollbackXA:
		a.decideXA(statement.XID, statement.Kind == ddl.CommitXA)
	default:
		a.addEffects(statement)
		a.endStatement()
	}
}

func (a *assembler) addEffects(statement ddl.Statement) {
	switch statement.Kind {
	case ddl.Unknown:
		a.open.add(effect{kind: source.Altered, cause: statement.Label})
	case ddl.Write:
		a.open.gapInAllTables(statement.Label)
	}
	for _, table := range statement.Tables {
		e := effect{kind: source.Altered, table: a.dialect.stored(table), cause: statement.Label}
		switch statement.Kind {
		case ddl.Create, ddl.Write:
			e.kind = source.Created
			a.open.add(e)
		case ddl.DropIndex:
			for _, e.index = range statement.Indexes {
				a.open.add(e)
			}
		default:
			a.open.add(e)
		}
	}
}
