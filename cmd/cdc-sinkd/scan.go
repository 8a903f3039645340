package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/cdc-sinkd/cdc-sinkd/table"
)

// flushBytes is how much output is gathered for one write.
const flushBytes = 64 << 10

func newScanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "scan WHERE TABLE",
		Short: "Print the rows of a table",
		Long: `Print the rows of a table, bucket by bucket, and within a bucket in key order.
The formats csv and jsonl are for programs; table is for people.

` + whereHelp + "\nTABLE is database.table.",
		Example: `  cdc-sinkd scan shop.yaml shop.orders | head
  cdc-sinkd scan ./warehouse shop.orders --format jsonl
  cdc-sinkd scan shop.yaml shop.orders --snapshot 7 --format csv > orders.csv`,
		SuggestFor: []string{"select", "cat", "dump", "read"},
		Args:       argumentsOfUse,
	}
	snapshot := command.Flags().Int64("snapshot", 0, "read the snapshot with id `N` rather than the latest")
	format := addChoice(command, "format", "table", "the form of the output", "table", "csv", "jsonl")
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("snapshot") && *snapshot < 1 {
			return usagef("snapshot ids start at 1; list them with `cdc-sinkd snapshots %s %s`", args[0], args[1])
		}
		warehouse, name, err := findTable(command.Context(), args[0], args[1])
		if err != nil {
			return err
		}
		rows, err := warehouse.Scan(command.Context(), name, table.ScanOptions{Snapshot: *snapshot})
		if err != nil {
			return err
		}
		defer rows.Close()
		return rowPrinters[format.value](command.OutOrStdout(), rows)
	}
	return command
}

var rowPrinters = map[string]func(io.Writer, *table.Rows) error{"table": printGrid, "csv": printCSV, "jsonl": printJSONLines}

// streamRows writes start, and then the line that appendRow makes of each remaining row.
func streamRows(out io.Writer, rows *table.Rows, start []byte, appendRow func([]byte) ([]byte, error)) error {
	pending := start
	for rows.Next() {
		var err error
		if pending, err = appendRow(pending); err != nil {
			return err
		}
		if len(pending) >= flushBytes {
			if _, err := out.Write(pending); err != nil {
				return err
			}
			pending = pending[:0]
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_, err := out.Write(pending)
	return err
}
