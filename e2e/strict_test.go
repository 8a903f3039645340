package e2e_test

import (
	"os"
	"slices"
)

// awaited are the cases whose count of copies waits for schema evolution or for omitted values.
var awaited = []string{
	"add-column-with-default",
	"columns-changed-between-rows",
	"create-select-and-like",
	"ddl-comments-and-sql-modes",
	"free-column-changes",
	"invisible-and-generated-columns",
	"mariadb-two-phase-alter",
	"odd-identifiers",
	"partial-json-updates",
	"partition-maintenance",
	"retype-columns",
	"truncate-drop-recreate",
	"unrelated-ddl",
	"generated",
}

// strictCopies is true of every case under STRICT=1.
func strictCopies(name string) bool {
	return os.Getenv("STRICT") != "" || !slices.Contains(awaited, name)
}
