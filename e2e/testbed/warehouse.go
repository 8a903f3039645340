package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// TableDir returns the folder of a Paimon table.
func TableDir(warehouse, database, table string) string {
	return filepath.Join(warehouse, database+".db", table)
}

// Snapshots returns the ids of a table's snapshots, oldest first. A missing table has none.
func Snapshots(warehouse, database, table string) ([]int64, error) {
	return numberedFiles(TableDir(warehouse, database, table), "snapshot")
}

func latestSchema(tableDir string) (Schema, error) {
	ids, err := numberedFiles(tableDir, "schema")
	if err != nil {
		return Schema{}, err
	}
	if len(ids) == 0 {
		return Schema{}, fmt.Errorf("%s has no schema", tableDir)
	}
	text, err := os.ReadFile(filepath.Join(tableDir, "schema", fmt.Sprint("schema-", slices.Max(ids))))
	if err != nil {
		return Schema{}, err
	}
	var schema Schema
	err = json.Unmarshal(text, &schema)
	return schema, err
}

// numberedFiles returns each N of <tableDir>/<kind>/<kind>-N, in order.
func numberedFiles(tableDir, kind string) ([]int64, error) {
	entries, err := os.ReadDir(filepath.Join(tableDir, kind))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []int64
	for _, entry := range entries {
		if number, ok := strings.CutPrefix(entry.Name(), kind+"-"); ok {
			id, err := strconv.ParseInt(number, 10, 64)
			if err != nil {
				return nil, fmt.Errorf("a stray file in %s would break Paimon's listing: %w", tableDir, err)
			}
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}
