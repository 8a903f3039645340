package codec

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Values are held to real servers by the tests of package mysql. These are about the framing.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// define makes a table whose key is its first column, and an empty batch for it.
func define(t testing.TB, columns ...Column) (*Definition, *row.Batch) {
	t.Helper()
	table := &source.Table{ID: source.TableID{Namespace: "shop", Name: "t"}, Key: []int{0}}
	for i := range columns {
		table.Fields = append(table.Fields, row.Field{Name: string(rune('a' + i)), Type: columns[i].Type()})
	}
	var err error
	table.Native, err = Native{Columns: columns}.Encode()
	must(t, err)
	definition, err := Parse(table)
	must(t, err)
	return definition, row.NewBatch(row.Types(table.Fields))
}

// A row of sysbench's table: two INTs, a CHAR(120) and a CHAR(60).
var (
	sysbenchColumns = []Column{
		{Kind: Integer, Size: 4}, {Kind: Integer, Size: 4},
		{Kind: Char, Size: 120, Charset: "utf8mb4"}, {Kind: Char, Size: 60, Charset: "utf8mb4"},
	}
	sysbenchTypes    = []byte{mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_STRING}
	sysbenchMetadata = []byte{0xEE, 0xE0, 0xFE, 0xF0}
	sysbenchFields   = []*mysql.Field{{Type: sysbenchTypes[0]}, {Type: sysbenchTypes[1]}, {Type: sysbenchTypes[2]}, {Type: sysbenchTypes[3]}}
	sysbenchImage    = []byte("\x00\x07\x00\x00\x00\xff\xff\xff\xff\x77\x00" + strings.Repeat("1", 119) + "\x3b" + strings.Repeat("2", 59))
	sysbenchPacket   = []byte("\x00\x00\x07\x00\x00\x00\xff\xff\xff\xff\x77" + strings.Repeat("1", 119) + "\x3b" + strings.Repeat("2", 59))
	allColumns       = []byte{0xFF}
)

func sysbenchDecoders(t testing.TB) (image, result func(data []byte) error, batch *row.Batch) {
	definition, batch := define(t, sysbenchColumns...)
	images, err := definition.NewImageDecoder(sysbenchTypes, sysbenchMetadata, nil)
	must(t, err)
	results, err := definition.NewResultDecoder(sysbenchFields, nil)
	must(t, err)
	image = func(data []byte) error {
		_, err := images.Decode(row.Insert, allColumns, data, batch)
		return err
	}
	return image, func(data []byte) error { return results.Decode(data, batch) }, batch
}

func TestAbsentColumnsAndRetractedValuesAreMissing(t *testing.T) {
	definition, batch := define(t, sysbenchColumns...)
	decoder, err := definition.NewImageDecoder(sysbenchTypes, sysbenchMetadata, nil)
	must(t, err)
	sparse, present := []byte("\x02\x09\x00\x00\x00\x00next"), []byte{0b1101}
	rest, err := decoder.Decode(row.UpdateBefore, allColumns, slices.Concat(sysbenchImage, sparse), batch)
	must(t, err)
	rest, err = decoder.Decode(row.UpdateAfter, present, rest, batch)
	must(t, err)
	var states [][]row.State
	for _, column := range batch.Columns {
		states = append(states, column.States)
	}
	want := [][]row.State{{row.Present, row.Present}, {row.Missing, row.Missing}, {row.Missing, row.Null}, {row.Missing, row.Present}}
	if !reflect.DeepEqual(states, want) || !slices.Equal(batch.Columns[0].Ints, []int64{7, 9}) || string(rest) != "next" {
		t.Errorf("states = %v, keys = %v, rest = %q", states, batch.Columns[0].Ints, rest)
	}

	var split Image
	rest, err = split.Split(sysbenchTypes, sysbenchMetadata, present, sparse)
	cells := split.cells
	must(t, err)
	if want := [][]byte{{9, 0, 0, 0}, nil, nil, {}}; !reflect.DeepEqual(cells, want) || string(rest) != "next" {
		t.Errorf("cells = %v, rest = %q", cells, rest)
	}
}

func TestACutRowLeavesTheBatchAsItWas(t *testing.T) {
	image, result, batch := sysbenchDecoders(t)
	must(t, image(sysbenchImage))
	for length := range sysbenchImage {
		if image(sysbenchImage[:length]) == nil || result(sysbenchPacket[:length]) == nil {
			t.Fatalf("no error for the first %d bytes", length)
		}
	}
	must(t, result(sysbenchPacket))
	checkShape(t, batch, 2)
	if !bytes.Equal(batch.Columns[2].Bytes(0), batch.Columns[2].Bytes(1)) {
		t.Error("a failed row left bytes behind")
	}
}

func checkShape(t *testing.T, batch *row.Batch, rows int) {
	t.Helper()
	for i, v := range batch.Columns {
		if batch.Len() != rows || v.Len() != rows || len(v.Ints)+len(v.Ends) != rows {
			t.Fatalf("column %d has %d entries in a batch of %d, want %d", i, v.Len(), batch.Len(), rows)
		}
		if v.Type.Kind == row.String && !utf8.Valid(v.Data) {
			t.Fatalf("column %d is not UTF-8: %q", i, v.Data)
		}
	}
}

func TestContradictingTableMapsAreRefused(t *testing.T) {
	definition, _ := define(t, sysbenchColumns...)
	for name, tableMap := range map[string][2][]byte{
		"a column fewer": {sysbenchTypes[:3], sysbenchMetadata[:2]},
		"a column more":  {append(slices.Clone(sysbenchTypes), mysql.MYSQL_TYPE_TINY), sysbenchMetadata},
		"a wider key":    {append([]byte{mysql.MYSQL_TYPE_LONGLONG}, sysbenchTypes[1:]...), sysbenchMetadata},
		"latin1":         {sysbenchTypes, {0xFE, 120, 0xFE, 60}},
		"an enum":        {sysbenchTypes, {0xEE, 0xE0, mysql.MYSQL_TYPE_ENUM, 1}},
		"cut metadata":   {sysbenchTypes, sysbenchMetadata[:3]},
	} {
		if _, err := definition.NewImageDecoder(tableMap[0], tableMap[1], nil); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestStoredDefinitions(t *testing.T) {
	fields := []row.Field{{Name: "id", Type: row.Type{Kind: row.Int}}}
	for native, wantError := range map[string]string{
		`{"version":1,"columns":[{"kind":"integer","size":4}],"index":{"name":"PRIMARY","parts":[{"column":0}]}}`: "",
		`{"version":1,"columns":[{"kind":"integer","size":4}],"index":{"name":"PRIMARY","parts":[{"column":1}]}}`: "contradicts",
		`{"version":1,"columns":[{"kind":"integer","size":8}]}`:                                                   "contradicts",
		`{"version":1,"columns":[{"kind":"quaternion"}]}`:                                                         "unknown kind",
		`{"version":2,"columns":"another form"}`:                                                                  "version 2",
	} {
		_, err := Parse(&source.Table{Fields: fields, Key: []int{0}, Native: []byte(native)})
		if (err == nil) != (wantError == "") || err != nil && !strings.Contains(err.Error(), wantError) {
			t.Errorf("%s: error = %v, want %q", native, err, wantError)
		}
	}
}

func TestNegativeZeroInAKeyIsZero(t *testing.T) {
	definition, batch := define(t, Column{Kind: Float}, Column{Kind: Float})
	decoder, err := definition.NewImageDecoder([]byte{mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_FLOAT}, []byte{4, 4}, nil)
	must(t, err)
	_, err = decoder.Decode(row.Insert, allColumns, []byte("\x00\x00\x00\x00\x80\x00\x00\x00\x80"), batch)
	must(t, err)
	if key, value := batch.Columns[0].Ints[0], batch.Columns[1].Ints[0]; key != 0 || value != 1<<31 {
		t.Errorf("key = %x, value = %x", key, value)
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	image, result, batch := sysbenchDecoders(t)
	allocations := testing.AllocsPerRun(100, func() {
		batch.Reset()
		must(t, image(sysbenchImage))
		must(t, result(sysbenchPacket))
	})
	if allocations > 0 {
		t.Errorf("%v allocations for two rows", allocations)
	}
}

// fuzzColumns has a column of each format, with its table map entry and a valid cell.
var fuzzColumns = []struct {
	Column
	logType        byte
	metadata, cell string
}{
	{Column{Kind: Integer, Size: 8, Unsigned: true}, mysql.MYSQL_TYPE_LONGLONG, "", "12345678"},
	{Column{Kind: Year}, mysql.MYSQL_TYPE_YEAR, "", "x"},
	{Column{Kind: Decimal, Size: 4, Scale: 2}, mysql.MYSQL_TYPE_NEWDECIMAL, "\x04\x02", "\x81\x02"},
	{Column{Kind: Decimal, Size: 40, Zerofill: true}, mysql.MYSQL_TYPE_NEWDECIMAL, "\x28\x00", "\x80" + strings.Repeat("\x01", 17)},
	{Column{Kind: Bit, Size: 1}, mysql.MYSQL_TYPE_BIT, "\x01\x00", "\x01"},
	{Column{Kind: Date}, mysql.MYSQL_TYPE_DATE, "", "\x21\xd0\x0f"},
	{Column{Kind: DateTime, Scale: 3}, mysql.MYSQL_TYPE_DATETIME2, "\x03", "\x99\xb2\x42\x00\x00\x00\x0a"},
	{Column{Kind: DateTime, Scale: 6}, mysql.MYSQL_TYPE_DATETIME, "", "\x01\x02345678"},
	{Column{Kind: Timestamp, Scale: 1}, mysql.MYSQL_TYPE_TIMESTAMP, "", "1234\x05"},
	{Column{Kind: Time, Scale: 6}, mysql.MYSQL_TYPE_TIME2, "\x06", "\x7f\xff\xff\xff\xff\xff"},
	{Column{Kind: Char, Size: 3, Charset: BinaryCharset}, mysql.MYSQL_TYPE_STRING, "\xfe\x03", "\x01a"},
	{Column{Kind: Varchar, Size: 9, Charset: "gb18030"}, mysql.MYSQL_TYPE_VARCHAR, "\x24\x00", "\x07a\xb0\xa1\x90\x30\x81\x30"},
	{Column{Kind: Varchar, Size: 9, Charset: "ujis"}, mysql.MYSQL_TYPE_VARCHAR, "\x1b\x00", "\x03\x8f\xb0\xa1"},
	{Column{Kind: Blob, Size: 1, Charset: "utf16"}, mysql.MYSQL_TYPE_BLOB, "\x01", "\x04\xd8\x3d\xde\x00"},
	{Column{Kind: Blob, Size: 1, Charset: BinaryCharset}, typeCompressedBlob, "\x01", "\x05\x89\x01\x4b\x04\x00"},
	{Column{Kind: Enum, Labels: []string{"a"}}, mysql.MYSQL_TYPE_STRING, "\xf7\x01", "\x01"},
	{Column{Kind: Set, Labels: []string{"a", "b"}}, mysql.MYSQL_TYPE_STRING, "\xf8\x01", "\x03"},
	{Column{Kind: JSON}, mysql.MYSQL_TYPE_JSON, "\x01", "\x0d\x00\x01\x00\x0c\x00\x0b\x00\x01\x00\x05\x07\x00k"},
	{Column{Kind: JSON}, mysql.MYSQL_TYPE_JSON, "\x01", "\x07\x0f\xf6\x04\x04\x02\x81\x02"},
	{Column{Kind: Vector}, mysql.MYSQL_TYPE_VECTOR, "\x04", "\x04\x00\x00\x00\x00\x00\x80\x3f"},
	{Column{Kind: Inet6}, mysql.MYSQL_TYPE_STRING, "\xfe\x10", "\x02\x20\x01"},
}

func FuzzDecoders(f *testing.F) {
	for i, c := range fuzzColumns {
		f.Add(uint8(i), []byte(c.metadata), []byte(c.cell))
		f.Add(uint8(i), []byte(c.metadata), bytes.Repeat([]byte{0xFE}, 300))
		f.Add(uint8(i), []byte("\xff\xff"), []byte(c.cell[:len(c.cell)-1]))
	}
	f.Fuzz(func(t *testing.T, choice uint8, metadata, cell []byte) {
		c := fuzzColumns[int(choice)%len(fuzzColumns)]
		definition, batch := define(t, Column{Kind: Integer, Size: 1}, c.Column)
		types, image := []byte{mysql.MYSQL_TYPE_TINY, c.logType}, append([]byte{0, 1}, cell...)
		rows := 0

		_, splitErr := new(Image).Split(types, metadata, allColumns, image)
		decoder, err := definition.NewImageDecoder(types, metadata, nil)
		if err == nil {
			_, err = decoder.Decode(row.Insert, allColumns, image, batch)
		}
		if err == nil {
			rows++
			must(t, splitErr)
		} else if string(metadata) == c.metadata && string(cell) == c.cell {
			t.Fatalf("a valid cell: %v", err)
		}
		checkShape(t, batch, rows)

		results := ResultDecoder{definition: definition, fixedBytes: []int{1, resultBytes[c.logType]}}
		if results.Decode(append([]byte{0}, image...), batch) == nil {
			rows++
		}
		checkShape(t, batch, rows)
	})
}

func BenchmarkSysbenchRow(b *testing.B) {
	image, result, batch := sysbenchDecoders(b)
	run := func(decode func([]byte) error, data []byte) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if batch.Full() {
					batch.Reset()
				}
				if err := decode(data); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.Run("image", run(image, sysbenchImage))
	b.Run("result", run(result, sysbenchPacket))
}
