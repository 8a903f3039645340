package mysql

import (
	"fmt"
	"strings"
	"testing"
)

// makeCodes lists every byte string that may be a character of a charset that is not
// Unicode, with a sample of GB 18030's million supplementary ones.
var makeCodes = strings.ReplaceAll(`CREATE TABLE $.bytes SELECT i AS b FROM `+numbers(256)+`;
	CREATE TABLE $.codes (code VARBINARY(4) PRIMARY KEY, line INT);
	INSERT INTO $.codes SELECT CHAR(b), b DIV 16 FROM $.bytes;
	INSERT INTO $.codes SELECT CHAR(x.b, y.b), x.b FROM $.bytes x, $.bytes y WHERE x.b > 128 AND y.b >= 64;
	INSERT INTO $.codes SELECT CHAR(143, x.b, y.b), 256 + x.b FROM $.bytes x, $.bytes y WHERE x.b > 160 AND y.b > 160;
	INSERT INTO $.codes SELECT CHAR(w.b, x.b, y.b, z.b), w.b * 256 + x.b FROM $.bytes w, $.bytes x, $.bytes y, $.bytes z
		WHERE w.b IN (129, 130, 131, 132, 143, 144, 227, 254) AND x.b BETWEEN 48 AND 57 AND y.b BETWEEN 129 AND 254 AND z.b BETWEEN 48 AND 57`,
	"$", "charsets")

func TestEveryCharsetConvertsAsTheServerDoes(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec("CREATE DATABASE charsets; " + makeCodes)
		// Of the multi-byte charsets only the default collation, to save time.
		collations, err := f.bed.Query(`SELECT character_set_name, collation_name, maxlen
			FROM information_schema.collations JOIN information_schema.character_sets USING (character_set_name)
			WHERE character_set_name <> 'binary' AND (maxlen = 1 OR is_default = 'Yes')`)
		f.must(err)
		create, fill := "", "SET group_concat_max_len = 1000000;"
		var singleByteColumns []string
		for _, c := range collations {
			charset, collation, maxBytes := c[0], c[1], c[2]
			if maxBytes == "1" {
				singleByteColumns = append(singleByteColumns, collation+" VARCHAR(1) COLLATE "+collation)
				continue
			}
			create += fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, whole TEXT, first CHAR(70), start VARCHAR(70)) CHARSET %[1]s;", charset)
			lines := fmt.Sprintf(`SELECT line AS id, GROUP_CONCAT(CONVERT(code USING %s) SEPARATOR '') AS text FROM charsets.codes
				WHERE LENGTH(code) <= %s AND HEX(CONVERT(code USING %[1]s)) = HEX(code) AND CHAR_LENGTH(CONVERT(code USING %[1]s)) = 1 GROUP BY line`,
				charset, maxBytes)
			if strings.HasPrefix(charset, "u") && charset != "ujis" {
				lines = `SELECT i DIV 256 AS id, GROUP_CONCAT(CHAR(i * 97 USING utf32) SEPARATOR '') AS text FROM ` + numbers(0x10FFFF/97) +
					` WHERE i * 97 NOT BETWEEN 55296 AND 57343 GROUP BY id`
			}
			fill += fmt.Sprintf("INSERT INTO %s SELECT id, text, LEFT(text, 70), LEFT(text, 70) FROM (%s) AS made;", charset, lines)
		}
		create += "CREATE TABLE single_byte (id INT PRIMARY KEY, " + strings.Join(singleByteColumns, ", ") + ")"
		fill += "INSERT INTO single_byte SELECT b" + strings.Repeat(", CHAR(b)", len(singleByteColumns)) + " FROM charsets.bytes;"
		if f.server.MariaDB { // which prints a question mark for this DEL; the mirror keeps it, as MySQL does
			fill += "UPDATE single_byte SET latin2_czech_cs = NULL WHERE id = 127"
		}
		f.exec(create)
		f.mirror(fill)
		f.exec("DROP DATABASE charsets")
	})
}
