package main

import (
	"encoding/csv"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/catalog"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/jsontext"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

const sampleWarehouse = "../../table/testdata/warehouse"

func TestScanFormats(t *testing.T) {
	for format, want := range map[string]string{
		"jsonl": `{"id":1,"say \"x\"":null,"ratio":null,"raw":null,"at":null}
{"id":2,"say \"x\"":"","ratio":"NaN","raw":"","at":"2024-02-29T12:00:00.500Z"}
{"id":3,"say \"x\"":"a,\"b\"\n\u001b[2J\u009b商","ratio":-0.25,"raw":"AP8=","at":"2024-02-29T12:00:00.500Z"}
`,
		"csv": `id,"say ""x""",ratio,raw,at
1,,,,
2,"",NaN,"",2024-02-29T12:00:00.500Z
3,"a,""b""` + "\n\x1b[2J\u009b" + `商",-0.25,AP8=,2024-02-29T12:00:00.500Z
`,
		"table": `id  say "x"                 ratio  raw   at
1   NULL                    NULL   NULL  NULL
2                           NaN          2024-02-29T12:00:00.500Z
3   a,"b"\n\x1b[2J\u009b商  -0.25  AP8=  2024-02-29T12:00:00.500Z
`,
	} {
		if got := invoke(t, "scan", sampleWarehouse, "shop.oddities", "--format", format); got != (outcome{stdout: want}) {
			t.Errorf("%s: exit %d, stderr %q, stdout:\n%s", format, got.code, got.stderr, got.stdout)
		}
	}
}

func TestScanOfArrays(t *testing.T) {
	store, name := storage.NewScratch(t.TempDir()), paimon.TableName{Database: "db", Table: "t"}
	schema := paimontest.NewSchema(t, 1, "INT", "ARRAY<STRING>")
	committer := commit.New(commit.Options{Store: store, Catalog: catalog.NewFilesystem(store), Clock: clock.System{}, User: "test"})
	replaceRows := func(after int64, arrays ...string) {
		rows := row.NewBatch(schema.Types())
		for key, array := range arrays {
			rows.Ops, rows.Sequences = append(rows.Ops, row.Insert), append(rows.Sequences, 0)
			rows.Columns[0].AppendInt(int64(key))
			if array == "none" {
				rows.Columns[1].AppendAbsent(row.Null)
			} else {
				paimontest.AppendText(t, &rows.Columns[1], array)
			}
		}
		added := []paimon.Entry{{TotalBuckets: 1, File: paimontest.WriteFile(t, store, name, paimon.Bucket{}, schema, rows)}}
		must(t, committer.Publish(t.Context(), commit.Change{Table: name, After: after, Checkpoint: after + 1, Replace: true, NewSchema: schema, Added: added}))
	}
	replaceRows(0, "none", "", "a\n,NULL")
	for format, want := range map[string]string{
		"jsonl": `{"c0":0,"c1":null}` + "\n" + `{"c0":1,"c1":[]}` + "\n" + `{"c0":2,"c1":["a\n",null]}`,
		"csv":   "c0,c1\n0,\n1,[]\n" + `2,"[""a\n"",null]"`,
		"table": "c0  c1\n0   NULL\n1   []\n" + `2   ["a\n",null]`,
	} {
		if got := invoke(t, "scan", store.Root(), "db.t", "--format", format); got != (outcome{stdout: want + "\n"}) {
			t.Errorf("%s: exit %d, stderr %q, stdout:\n%s", format, got.code, got.stderr, got.stdout)
		}
	}
	replaceRows(1, "\xff")
	if got := invoke(t, "scan", store.Root(), "db.t", "--format", "jsonl"); got.code != exitFailed || !strings.Contains(got.stderr, "not UTF-8") {
		t.Errorf("with invalid text: %+v", got)
	}
}

func TestReadingVerbsTakeAFolderAURIOrAFileWithoutItsPassword(t *testing.T) {
	folder, err := filepath.Abs(sampleWarehouse)
	must(t, err)
	for _, where := range []string{folder, "file://" + folder, writePipeline(t, pipelineFor(folder))} {
		for _, c := range []struct {
			args []string
			code int
			want string
		}{
			{[]string{"tables", where}, exitDone, "shop.oddities\nshop.orders\n"},
			{[]string{"tables", where, "--json"}, exitDone, `"name": "shop.orders"`},
			{[]string{"snapshots", where, "shop.orders"}, exitDone, "APPEND  6\n"},
			{[]string{"snapshots", where, "shop.orders", "--json"}, exitDone, `"id": 2,`},
			{[]string{"scan", where, "shop.orders", "--snapshot=1", "--format=jsonl"}, exitDone, `{"id":2,"customer":"Bo","total":"0.99"}`},
			{[]string{"scan", where, "shop.orders", "--snapshot=9"}, exitFailed, "snapshot 9 not found"},
			{[]string{"scan", where, "shop.order"}, exitFailed, "did you mean shop.orders?"},
			{[]string{"scan", where, "orders"}, exitUsage, "did you mean shop.orders?"},
		} {
			if got := invoke(t, c.args...); got.code != c.code || !strings.Contains(got.stdout+got.stderr, c.want) {
				t.Errorf("%s: got %+v, want %q", c.args, got, c.want)
			}
		}
	}
}

func FuzzQuotedTextReadsBack(f *testing.F) {
	for _, text := range []string{"", "plain", `"\`, "a,b\n", "\x00\x7f\u0085\u2028\u202e", "\ufffd😀"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\r\n") {
			t.Skip("the standard decoders change such text")
		}
		quoted := jsontext.AppendString(nil, []byte(text))
		var decoded string
		if err := json.Unmarshal(quoted, &decoded); err != nil || decoded != text || strings.ContainsFunc(string(quoted), isUnsafe) {
			t.Errorf("JSON %s gives %q, %v", quoted, decoded, err)
		}
		field := string(appendCSVField(nil, []byte(text)))
		if record, err := csv.NewReader(strings.NewReader(field)).Read(); err != nil || len(record) != 1 || record[0] != text {
			t.Errorf("CSV %s gives %q, %v", field, record, err)
		}
	})
}
