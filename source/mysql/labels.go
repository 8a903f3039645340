package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/session"
)

const (
	// labelSearchMillis bounds each search of a table for a label that it may not use at all.
	labelSearchMillis = 30_000
	codeQueryTimeout  = 3024
)

// The catalog is in utf8mb3, and prints a question mark for what only these charsets hold.
var charsetsBeyondCatalog = []string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", codec.BinaryCharset}

// labelReader finds out the labels of an ENUM or SET that the catalog may have misprinted.
type labelReader struct {
	conn   *client.Conn
	table  source.TableID
	name   string
	column *codec.Column
}

// read leaves in the column's UnknownLabels those that it could not find out.
func (r labelReader) read(mariaDB bool) error {
	if !slices.Contains(charsetsBeyondCatalog, r.column.Charset) {
		return nil
	}
	for place, label := range r.column.Labels {
		if strings.Contains(label, "?") {
			r.column.UnknownLabels = append(r.column.UnknownLabels, place)
		}
	}
	if mariaDB {
		for _, place := range slices.Clone(r.column.UnknownLabels) {
			if err := r.learnFrom(r.madeUpValue(place)); err != nil {
				return err
			}
		}
	}
	for before := 0; len(r.column.UnknownLabels) != before && len(r.column.UnknownLabels) > 0; {
		before = len(r.column.UnknownLabels)
		if err := r.learnFrom(r.storedValue()); err != nil && session.ErrorCode(err) != codeQueryTimeout {
			return err
		}
	}
	return nil
}

func (r labelReader) number(place int) uint64 {
	if r.column.Kind == codec.Set {
		return 1 << place
	}
	return uint64(place) + 1
}

// selection reads a value as its number and as UTF-8.
func (r labelReader) selection(value string) string {
	text := value
	if r.column.Charset != codec.BinaryCharset {
		text = "CONVERT(" + value + " USING utf8mb4)"
	}
	return fmt.Sprintf("CAST(%s AS UNSIGNED), CAST(%s AS BINARY)", value, text)
}

// madeUpValue has MariaDB store a number in the column's type, which is the type that it
// gives to a recursive query. MySQL makes that type a VARCHAR.
func (r labelReader) madeUpValue(place int) string {
	return fmt.Sprintf(`WITH RECURSIVE made_up (step, label) AS (
			SELECT 0, t.%s FROM (SELECT 1) AS one LEFT JOIN %s AS t ON FALSE
			UNION ALL SELECT 1, %d FROM made_up WHERE step = 0)
		SELECT %s FROM made_up WHERE step = 1`, quoteName(r.name), quoteTable(r.table), r.number(place), r.selection("label"))
}

// storedValue looks for a row with any of the unknown labels.
func (r labelReader) storedValue() string {
	var numbers []string
	for _, place := range r.column.UnknownLabels {
		numbers = append(numbers, strconv.FormatUint(r.number(place), 10))
	}
	condition := " IN (" + strings.Join(numbers, ", ") + ")"
	if r.column.Kind == codec.Set {
		condition = " & (" + strings.Join(numbers, " | ") + ")"
	}
	return fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */ %s FROM %s WHERE CAST(%s AS UNSIGNED)%s LIMIT 1",
		labelSearchMillis, r.selection(quoteName(r.name)), quoteTable(r.table), quoteName(r.name), condition)
}

func (r labelReader) learnFrom(statement string) error {
	found, err := session.Query(r.conn, statement)
	if err != nil || len(found) == 0 {
		return err
	}
	number, err := strconv.ParseUint(found[0][0], 10, 64)
	if err != nil {
		return err
	}
	text := found[0][1]
	if !utf8.ValidString(text) {
		return fmt.Errorf("column %s of %s has a label that is not text; give the column a charset, or make it VARBINARY", r.name, r.table)
	}
	if r.column.Kind == codec.Enum {
		r.learn(int(number)-1, text)
		return nil
	}
	// From the end, because a set prints nothing, not even a comma, for a first label that is empty.
	members := strings.Split(text, ",")
	for place := len(r.column.Labels) - 1; place >= 0 && len(members) > 0; place-- {
		if number&r.number(place) != 0 {
			r.learn(place, members[len(members)-1])
			members = members[:len(members)-1]
		}
	}
	return nil
}

func (r labelReader) learn(place int, label string) {
	if i := slices.Index(r.column.UnknownLabels, place); i >= 0 {
		r.column.Labels[place] = label
		r.column.UnknownLabels = slices.Delete(r.column.UnknownLabels, i, i+1)
	}
}
