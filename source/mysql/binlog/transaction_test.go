package binlog

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func TestHoldKeepsWhatSavepointsLeave(t *testing.T) {
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
			open := transaction{rows: hold{spillDir: dir, limitBytes: 1 + random.IntN(500)}}
			var want []record
			var marks []int
			for step := range 200 {
				switch choice := random.IntN(10); {
				case choice == 0:
					open.setSavepoint(fmt.Sprint("s", len(marks)))
					marks = append(marks, len(want))
				case choice == 1 && len(marks) > 0:
					i := random.IntN(len(marks))
					open.rollBackTo(fmt.Sprint("S", i))
					want, marks = want[:marks[i]], marks[:i+1]
				default:
					r := record{table: uint32(step), action: deletes, cascades: step%2 == 0, data: bytes.Repeat([]byte{byte(step)}, 1+random.IntN(100))}
					testbed.Must(t, open.rows.add(r))
					want = append(want, r)
				}
				if len(open.rows.memory) > open.rows.limitBytes {
					t.Fatalf("%d bytes in memory", len(open.rows.memory))
				}
			}
			held, err := open.rows.detach(random.IntN(200))
			testbed.Must(t, err)
			defer held.reset()
			reader := held.reader()
			for i, r := range want {
				if got, err := reader.next(); err != nil || fmt.Sprint(got) != fmt.Sprint(r) {
					t.Fatalf("record %d = %v, %v, want %v", i, got, err, r)
				}
			}
			if files, err := os.ReadDir(dir); reader.more() || len(files) > 0 || err != nil {
				t.Errorf("more records: %t; files %v, %v", reader.more(), files, err)
			}
		})
	}
}

func TestUnwritableSpillFolderNamesTheFix(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	testbed.Must(t, os.WriteFile(file, nil, 0o600))
	rows := hold{spillDir: file, limitBytes: 1}
	if err := rows.add(record{data: []byte("row")}); err == nil || !strings.Contains(err.Error(), "daemon.state.dir") {
		t.Errorf("got %v", err)
	}
}

func TestUncertainSavepointIsAGap(t *testing.T) {
	for _, name := range []string{"never set", "e"} { // the server takes "e" for the later "é"
		var open transaction
		open.touch(&tableMap{id: fakeTable(1)})
		open.setSavepoint("e")
		open.setSavepoint("é")
		open.rollBackTo(name)
		if len(open.effects) != 1 || open.effects[0].kind != source.Gap || open.effects[0].table != fakeTable(1) {
			t.Errorf("%s: effects %+v", name, open.effects)
		}
	}
}
