package session

import "github.com/jackc/pgx/v5"

// Quote makes a qualified identifier, such as "schema"."table", of any names.
func Quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
