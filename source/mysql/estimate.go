package mysql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

const (
	sampleRows      = 32
	fixedValueBytes = 8
)

// estimate sizes a table. InnoDB counts rows as they come, but learns of new pages only some
// seconds after a bulk load, so a few rows are measured as well.
func estimate(conn *client.Conn, table *source.Table, status record) error {
	var lengths []string
	for _, field := range table.Fields {
		if field.Type.Variable() {
			lengths = append(lengths, "LENGTH("+quoteName(field.Name)+")")
		} else {
			lengths = append(lengths, strconv.Itoa(fixedValueBytes))
		}
	}
	sample, err := session.Query(conn, fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(lengths, ", "), quoteTable(table.ID), sampleRows))
	if err != nil {
		return err
	}
	table.EstimatedRows = int64(len(sample))
	if len(sample) == sampleRows {
		table.EstimatedRows = max(sampleRows, countOrZero(status["row_count"]))
	}
	var sampleBytes int64
	for _, sampled := range sample {
		for _, length := range sampled {
			sampleBytes += countOrZero(length)
		}
	}
	table.EstimatedBytes = max(countOrZero(status["bytes"]), table.EstimatedRows*(sampleBytes/int64(max(len(sample), 1))))
	return nil
}

func countOrZero(text string) int64 {
	count, _ := strconv.ParseInt(text, 10, 64) // NULL gives 0
	return count
}
