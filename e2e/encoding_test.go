package e2e_test

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestTextOfALatin1DatabaseIsUTF8CopiedAndStreamed(t *testing.T) {
	t.Parallel()
	source := testbed.Start(t, testbed.Postgres)
	source.ExecIn(t, "postgres", "CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0 OWNER "+testbed.User)
	source.ExecIn(t, "latin", "SET ROLE "+testbed.User+`; CREATE TABLE words (word text PRIMARY KEY, forms text[]);
		INSERT INTO words VALUES (U&'caf\00E9', ARRAY[U&'\00FF']), (U&'\00F6l', NULL)`)
	m := newMirror(t, source, testbed.Settings{"source/tables": `latin.public.\.*`, "sink/table.properties.bucket": "1"})
	m.catchUp()
	source.ExecIn(t, "latin", `INSERT INTO words VALUES (U&'s\00FC\00DF', ARRAY[U&'\00A3']); DELETE FROM words WHERE word = U&'\00F6l'`)
	m.catchUp()

	const want = `{"word":"café","forms":["ÿ"]}` + "\n" + `{"word":"süß","forms":["£"]}` + "\n"
	if got := m.expectExit(testbed.ExitDone, "scan", m.File, "public.words", "--format", "jsonl").Stdout; string(got) != want {
		t.Fatalf("rows = %s, want %s", got, want)
	}
	m.assertCopiedOnce()
}
