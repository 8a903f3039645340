package mirror_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock/clocktest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// addHistoryOfFormat1 gives the source the transactions that testdata/format-1 has seen.
func (r *rig) addHistoryOfFormat1() {
	r.source.commit(func(tx *transaction) { tx.put("a", 1, 11) })
	r.source.commit(func(tx *transaction) { tx.define("b", tx.tables["b"], source.Altered) })
}

// The folder is a warehouse with records of format 1, and is never written again. In it,
// "a" has a checkpoint that is recorded but not published, and "b" half of a second copy.
func TestWarehouseOfFormat1Continues(t *testing.T) {
	clocktest.Simulate(t, func(t *testing.T) {
		r := newRig(t, nil, "a", "b")
		r.addHistoryOfFormat1()
		stored := os.DirFS("testdata/format-1")
		r.must(fs.WalkDir(stored, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(stored, path)
			if err != nil {
				return err
			}
			return r.store.Put(t.Context(), path, content)
		}))
		r.source.commit(func(tx *transaction) { tx.put("b", 2, 22) })

		report := r.catchUp()
		r.expect(report, "a", tablestate.Streaming, 1)
		r.expect(report, "b", tablestate.Streaming, 2)
		r.expectCurrent("a")
		r.expectCurrent("b")
		if read := r.source.rowsRead; read == 0 || read >= maxKey {
			t.Fatalf("%d rows were read, want only the rest of the copy", read)
		}
	})
}
