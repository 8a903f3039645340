package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteTable(id source.TableID) string { return quoteName(id.Namespace) + "." + quoteName(id.Name) }

type record = session.Record

// query does not let go-mysql send parameters. It sets a flag with them that an early MySQL 8.0
// takes for a request for a cursor, and answers with no rows and no error.
func query(conn *client.Conn, sql string, parameters ...string) (_ []record, err error) {
	if len(parameters) == 0 {
		return session.QueryRecords(conn, sql)
	}
	statement, err := conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, statement.Close()) }()
	result := newResultReader(conn)
	defer result.release()
	columns, err := result.execute(statement.ID, parameters)
	if err != nil {
		return nil, err
	}
	var records []record
	for {
		packet, err := result.nextRow()
		if err != nil || packet == nil {
			return records, err
		}
		values, err := protocol.RowData(packet).ParseBinary(columns, nil)
		if err != nil {
			return nil, err
		}
		next := record{}
		for i, value := range values {
			if name := string(columns[i].Name); value.Type == protocol.FieldValueTypeString {
				next[name] = string(value.AsString())
			} else if value.Type != protocol.FieldValueTypeNull {
				next[name] = fmt.Sprint(value.Value())
			}
		}
		records = append(records, next)
	}
}

func isDenied(err error) bool {
	switch session.ErrorCode(err) {
	case protocol.ER_DBACCESS_DENIED_ERROR, protocol.ER_TABLEACCESS_DENIED_ERROR,
		protocol.ER_COLUMNACCESS_DENIED_ERROR, protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return true
	}
	return false
}

func isMissing(err error) bool {
	code := session.ErrorCode(err)
	return code == protocol.ER_NO_SUCH_TABLE || code == protocol.ER_BAD_DB_ERROR
}

// account names the session's account as GRANT takes it.
func account(conn *client.Conn) (string, error) {
	current, err := session.QueryRow(conn, "SELECT CURRENT_USER()")
	if err != nil {
		return "", err
	}
	at := max(strings.LastIndexByte(current[0], '@'), 0)
	return quoteName(current[0][:at]) + "@" + quoteName(strings.TrimPrefix(current[0][at:], "@")), nil
}

// deniedError is for a table of which the account may not read every column.
func (s *Source) deniedError(conn *client.Conn, id source.TableID) error {
	grantee, err := account(conn)
	if err != nil {
		return err
	}
	return fmt.Errorf("the account %s may not read every column of %s on %s; run GRANT SELECT ON %s TO %s",
		grantee, id, s.server.Address, quoteTable(id), grantee)
}

// explain turns the server's refusal of a statement on a table into the cause and the fix.
func (s *Source) explain(conn *client.Conn, id source.TableID, err error) error {
	switch code := session.ErrorCode(err); {
	case isDenied(err):
		return s.deniedError(conn, id)
	case isMissing(err):
		return fmt.Errorf("%s: %w", id, source.ErrNoTable)
	case code == protocol.ER_BAD_FIELD_ERROR, code == protocol.ER_KEY_DOES_NOT_EXITS,
		code == protocol.ER_TABLE_DEF_CHANGED, code == protocol.ER_COLLATION_CHARSET_MISMATCH:
		return source.ChangedError(id, err)
	case quotesValue(err):
		return fmt.Errorf("read %s: the server refuses a value with error %d; run a SELECT of the table to see which", id, code)
	case code != 0:
		return fmt.Errorf("read %s: %w", id, err)
	default:
		return err
	}
}

// quotesValue reports whether the server's message may hold a row's value.
func quotesValue(err error) bool {
	const cannotConvertString, mariaDBCannotConvertCharacter = 3854, 1977
	refusal, ok := errors.AsType[*protocol.MyError](err)
	return ok && (strings.HasPrefix(refusal.State, "22") || strings.HasPrefix(refusal.State, "23") || slices.Contains([]uint16{
		protocol.ER_INVALID_CHARACTER_STRING, protocol.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, protocol.ER_WRONG_VALUE, protocol.ER_WRONG_VALUE_FOR_TYPE,
		cannotConvertString, mariaDBCannotConvertCharacter,
	}, refusal.Code))
}
