package chunk

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/postgres/session"
)

// SQLSTATE codes.
const (
	codeInvalidByte           = "22021"
	codeUntranslatable        = "22P05"
	codeInvalidText           = "22P02"
	codeNoSchema              = "3F000"
	codeInsufficientPrivilege = "42501"
	codeNoColumn              = "42703"
	codeTypeMismatch          = "42804"
	codeCannotCast            = "42846"
	codeNoFunction            = "42883"
	codeNoTable               = "42P01"
	codeLockNotAvailable      = "55P03"
)

// ErrBadText marks a table whose rows the server cannot send, in its log either.
var ErrBadText = errors.New("holds text that the server cannot send")

// explain gives an error of the server its place and its fix.
func explain(id source.TableID, user string, err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if ok && refusal.Code == codeLockNotAvailable {
		return fmt.Errorf("%w: another session holds a lock on %s; let it finish", source.ErrUnavailable, id)
	}
	if !ok || errors.Is(err, source.ErrUnavailable) {
		return err
	}
	if session.IsOversized(err) {
		return fmt.Errorf("%s %w: a row's text takes more than a gigabyte, as that of a bytea of 512 MiB does; shorten those rows", id, ErrBadText)
	}
	role := session.Quote(user)
	switch refusal.Code {
	case codeNoTable, codeNoSchema:
		return fmt.Errorf("%s: %w", id, source.ErrNoTable)
	case codeInsufficientPrivilege:
		// The routine tells the two apart in any language.
		if refusal.Routine == "check_enable_rls" {
			return fmt.Errorf("row-level security could hide rows of %s from %s; run ALTER ROLE %s BYPASSRLS", id, user, role)
		}
		return fmt.Errorf("%s may not read %s: %s; run GRANT SELECT ON %s TO %s, and GRANT USAGE ON SCHEMA %s TO %[5]s, likewise for the schemas of its key's types",
			user, id, refusal.Message, session.Quote(id.Namespace, id.Name), role, session.Quote(id.Namespace))
	case codeInvalidByte, codeUntranslatable:
		return fmt.Errorf("%s %w: %s; correct those rows, or make the column bytea", id, ErrBadText, refusal.Message)
	case codeNoColumn, codeTypeMismatch, codeCannotCast, codeNoFunction, codeInvalidText:
		return source.ChangedError(id, err)
	default:
		return fmt.Errorf("read %s: %w", id, err)
	}
}
