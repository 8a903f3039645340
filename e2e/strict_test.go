package e2e_test

import (
	"os"
	"slices"
)

// awaited are the cases whose count of copies waits for schema evolution or for omitted values.
var awaited = []string{
	"generated",
}

// strictCopies is true of every case under STRICT=1.
func strictCopies(name string) bool {
	return os.Getenv("STRICT") != "" || !slices.Contains(awaited, name)
}
