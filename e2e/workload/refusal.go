package workload

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// IsRefusal reports whether a statement failed over the rows that it met, which a Generator cannot foresee.
// Any other error is a fault of the generator, or harm that the daemon has done to the source.
func IsRefusal(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const badValue, brokenConstraint, noKeyToReference = "22", "23", "42830"
		return strings.HasPrefix(refusal.Code, badValue) || strings.HasPrefix(refusal.Code, brokenConstraint) || refusal.Code == noKeyToReference
	}
	refusal, ok := errors.AsType[*mysql.MyError](err)
	return ok && slices.Contains(mysqlRefusals, refusal.Code)
}

var mysqlRefusals = []uint16{
	mysql.ER_DUP_ENTRY, mysql.ER_NO_REFERENCED_ROW_2, mysql.ER_ROW_IS_REFERENCED_2,
	mysql.ER_TRUNCATED_WRONG_VALUE, mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, mysql.ER_INVALID_DEFAULT,
	mysql.ER_PARTITION_EXCHANGE_DIFFERENT_OPTION, // after an instant ALTER
	// A foreign key to a column that is no key by itself, on MariaDB and on MySQL.
	mysql.ER_CANT_CREATE_TABLE, 6125,
}
