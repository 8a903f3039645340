package table

import (
	"fmt"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
)

// readingOptions change which rows a table's files stand for, or where the files are.
// Each has the one value under which a scan is right; an empty one means that it must be unset.
var readingOptions = []struct{ key, only string }{
	{"type", "table"},
	{"merge-engine", "deduplicate"},
	{"sequence.field", ""},
	{"sequence.snapshot-ordering", "false"},
	{"deletion-vectors.enabled", "false"},
	{"ignore-delete", "false"},
	{"deduplicate.ignore-delete", "false"},
	{"file.format", "parquet"},
	{"file.format.per.level", ""},
	{"manifest.format", "avro"},
	{"data-file.path-directory", ""},
	{"data-file.external-paths", ""},
	{"branch", "main"},
	{"scan.fallback-branch", ""},
	{"pk-clustering-override", "false"},
	{"chain-table.enabled", "false"},
	{"blob-field", ""},
}

// postponedBuckets is the bucket count under which new rows wait in files that readers must skip.
const postponedBuckets = "-2"

// checkReadable refuses a table that a scan would misread.
func checkReadable(schema *paimon.Schema) error {
	const fix = "read it with one of Paimon's own readers"
	if err := schema.CheckLayout(); err != nil {
		return fmt.Errorf("%w; %s", err, fix)
	}
	for _, option := range readingOptions {
		if value, isSet := schema.Options[option.key]; isSet && !strings.EqualFold(value, option.only) {
			return fmt.Errorf("its option %s = %q is not supported; %s", option.key, value, fix)
		}
	}
	if schema.Options["bucket"] == postponedBuckets {
		return fmt.Errorf("its option bucket = %s is not supported; %s", postponedBuckets, fix)
	}
	return nil
}
