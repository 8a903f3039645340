package lsm

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// keyShapes gives the key columns of a test table. Its columns are a text and a number
// derived from the model's key, and the value.
var keyShapes = [][]string{{"number"}, {"text"}, {"text", "number"}}

// testBucket is a bucket beside a map that says what it must hold.
type testBucket struct {
	t      testing.TB
	files  *Files
	tree   *Tree
	buffer *Buffer
	// flushed is the model of the tree, and buffered that of the tree and the buffer.
	flushed, buffered map[int64]int64
	sequence          int64
}

func newTestBucket(t testing.TB, key []string, options map[string]string) *testBucket {
	parsed, err := paimon.ParseOptions(options)
	must(t, err)
	schema := &paimon.Schema{PrimaryKeys: key, HighestFieldID: 3, Options: map[string]string{"bucket": "1"}, Fields: []paimon.Field{
		{ID: 1, Field: row.Field{Name: "text", Type: row.Type{Kind: row.String}}},
		{ID: 2, Field: row.Field{Name: "number", Type: row.Type{Kind: row.BigInt}}},
		{ID: 3, Field: row.Field{Name: "value", Type: row.Type{Kind: row.BigInt}}},
	}}
	return &testBucket{
		t:     t,
		files: &Files{Store: storage.NewMemory(), Table: paimon.TableName{Database: "d", Table: "t"}, Schema: schema, Clock: clock.System{}},
		tree:  NewTree(parsed), flushed: map[int64]int64{}, buffered: map[int64]int64{},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *testBucket) appendRow(batch *row.Batch, op row.Op, key, value int64) {
	// Texts share a long prefix, and under a composite key several numbers share a text.
	text := fmt.Sprint("same-prefix-", key)
	if len(b.files.Schema.PrimaryKeys) > 1 {
		text = fmt.Sprint("k", key%7)
	}
	batch.Ops = append(batch.Ops, op)
	batch.Columns[0].AppendBytes([]byte(text))
	batch.Columns[1].AppendInt(key)
	if op == row.Delete {
		batch.Columns[2].AppendAbsent(row.Missing)
	} else {
		batch.Columns[2].AppendInt(value)
	}
}

func (b *testBucket) write(op row.Op, key, value int64) {
	batch := row.NewBatch(b.files.Schema.Types())
	b.appendRow(batch, op, key, value)
	if b.buffer == nil {
		b.buffer = NewBuffer(b.files.Schema.Types())
	}
	b.buffer.Append(batch, []uint32{0})
	if delete(b.buffered, key); op != row.Delete {
		b.buffered[key] = value
	}
}

func (b *testBucket) flushFile(sequence int64) paimon.DataFile {
	file, err := b.files.Flush(b.t.Context(), b.buffer, sequence)
	must(b.t, err)
	b.buffer, b.flushed = nil, maps.Clone(b.buffered)
	return file
}

func (b *testBucket) flush() {
	if b.buffer != nil {
		b.sequence++
		b.tree.Add([]paimon.DataFile{b.flushFile(b.sequence)})
	}
}

func (b *testBucket) compact(plan *Compaction) {
	result, err := b.files.Compact(b.t.Context(), plan)
	must(b.t, err)
	b.tree.Apply(result)
	b.files.Remove(b.t.Context(), result.Obsolete())
}

func (b *testBucket) collect(into map[int64]int64, batch *row.Batch) {
	for i, key := range batch.Columns[1].Ints {
		if _, seen := into[key]; seen {
			b.t.Fatalf("key %d came twice", key)
		}
		into[key] = batch.Columns[2].Ints[i]
	}
}

func (b *testBucket) rowsOf(files []paimon.DataFile) map[int64]int64 {
	scanner, err := b.files.Scan(b.t.Context(), files)
	must(b.t, err)
	defer scanner.Close()
	rows := map[int64]int64{}
	for {
		batch, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return rows
		}
		must(b.t, err)
		if !strictlyRising([]*row.Batch{batch}, b.files.Schema.KeyColumns()) {
			b.t.Fatal("a scanned batch is out of order")
		}
		b.collect(rows, batch)
	}
}

func (b *testBucket) check() {
	b.t.Helper()
	if got := b.rowsOf(b.tree.Files()); !maps.Equal(got, b.flushed) {
		b.t.Fatalf("the tree has %d rows that differ from the model's %d", len(got), len(b.flushed))
	}
	for _, run := range b.tree.runs() {
		ranges, err := newKeyRanges(b.files.Schema, run.files)
		must(b.t, err)
		if len(ranges.runs()) != 1 {
			b.t.Fatalf("the files of level %d overlap", run.level)
		}
	}
}

func (b *testBucket) checkLookup(keys []int64) {
	asked, want := row.NewBatch(b.files.Schema.Types()), map[int64]int64{}
	for _, key := range keys {
		b.appendRow(asked, row.Insert, key, 0)
		if value, ok := b.flushed[key]; ok {
			want[key] = value
		}
	}
	got, rows := map[int64]int64{}, make([]uint32, len(keys))
	for i := range rows {
		rows[i] = uint32(i)
	}
	must(b.t, b.files.Lookup(b.t.Context(), b.tree.Files(), asked, rows, func(found *row.Batch) error {
		b.collect(got, found)
		return nil
	}))
	if !maps.Equal(got, want) {
		b.t.Fatalf("lookup of %v = %v, want %v", keys, got, want)
	}
}

func TestTreeEqualsMap(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			b := newTestBucket(t, keyShapes[seed%3], map[string]string{
				"num-sorted-run.compaction-trigger": fmt.Sprint(2 + rng.IntN(4)), "target-file-size": "4 kb",
			})
			// Few keys make runs overlap; many make files roll and batches end mid-merge.
			keys, burst := int64(30), 6
			if seed%10 == 0 {
				keys, burst = 9000, 2500
			}
			var underWay *Compaction
			compactions := 0
			for step := range int64(120) {
				switch rng.IntN(5) {
				case 0, 1:
					// A narrow window leaves files that overlap nothing, and only move.
					first, width := rng.Int64N(keys)-keys/2, 1+rng.Int64N(keys)
					for range 1 + rng.IntN(burst) {
						b.write([]row.Op{row.Insert, row.UpdateAfter, row.Delete}[rng.IntN(3)], first+rng.Int64N(width), step)
					}
				case 2, 3:
					b.flush()
				default:
					// Flushes come between a plan and its result, as in the daemon.
					if underWay != nil {
						b.compact(underWay)
						compactions++
					}
					underWay = b.tree.Pick()
					b.check()
					b.checkLookup([]int64{rng.Int64N(keys), -rng.Int64N(keys), 0, 0, keys * 2})
				}
			}
			b.flush()
			b.check()
			if compactions == 0 {
				t.Fatal("the seed compacted nothing")
			}
		})
	}
}

func TestCopiedRowsStayUnderCapturedChanges(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			b := newTestBucket(t, keyShapes[seed%3], nil)
			b.tree.AwaitBase()
			// Chunks interleave, as under another collation, more deeply than one merge reads.
			const chunks, keys = 3 * maxFanIn, 500
			var copied []paimon.DataFile
			for chunk := range int64(chunks) {
				for key := chunk; key < keys; key += chunks {
					b.write(row.Insert, key, -1)
				}
				copied = append(copied, b.flushFile(0))
			}
			for step := range int64(20) {
				for range 10 {
					b.write([]row.Op{row.UpdateAfter, row.Delete}[rng.IntN(2)], rng.Int64N(keys), step)
				}
				b.flush()
				if plan := b.tree.Pick(); plan != nil {
					b.compact(plan)
				}
			}
			result, err := b.files.Consolidate(t.Context(), copied, 1<<20)
			must(t, err)
			b.files.Remove(t.Context(), result.Obsolete())
			b.tree.SetBase(result.Apply(copied))
			b.check()

			stored, err := b.files.Store.List(t.Context(), "d.db/t/bucket-0")
			must(t, err)
			if len(stored) != len(b.tree.Files()) {
				t.Fatalf("%d files are stored, but the tree has %d", len(stored), len(b.tree.Files()))
			}
		})
	}
}

func TestFullCompactionDropsDeletes(t *testing.T) {
	b := newTestBucket(t, keyShapes[0], map[string]string{"num-sorted-run.compaction-trigger": "2", "compaction.max-size-amplification-percent": "1"})
	b.write(row.Insert, 1, 1)
	b.write(row.Insert, 2, 2)
	b.flush()
	b.write(row.Delete, 1, 0)
	b.flush()
	b.compact(b.tree.Pick())
	b.check()
	if files := b.tree.Files(); len(files) != 1 || files[0].RowCount != 1 || files[0].DeleteCount != 0 || files[0].Level != 2 {
		t.Fatalf("files = %+v, want one of one row on the top level", files)
	}
}

func TestMissingFileIsUnreadable(t *testing.T) {
	b := newTestBucket(t, keyShapes[0], nil)
	b.write(row.Insert, 1, 1)
	b.flush()
	b.files.Remove(t.Context(), b.tree.Files())
	if _, err := b.files.Scan(t.Context(), b.tree.Files()); !errors.Is(err, ErrUnreadable) {
		t.Fatalf("error = %v, want ErrUnreadable", err)
	}
}

func TestPick(t *testing.T) {
	type sized struct {
		level int
		bytes int64
	}
	for name, c := range map[string]struct {
		newestFirst   []sized
		inputs, level int
	}{
		"under the trigger":              {[]sized{{0, 1}, {0, 1}, {0, 1}, {5, 1}}, 0, 0},
		"size amplification merges all":  {[]sized{{0, 1}, {0, 10}, {0, 100}, {0, 1000}, {5, 500}}, 5, 5},
		"similar sizes merge":            {[]sized{{0, 10}, {0, 10}, {0, 10}, {3, 100}, {5, 1000}}, 3, 2},
		"growing sizes wait":             {[]sized{{0, 1}, {2, 10}, {3, 100}, {4, 1000}, {5, 10000}}, 0, 0},
		"too many runs merge the newest": {[]sized{{0, 1}, {0, 5}, {2, 20}, {3, 100}, {4, 1000}, {5, 10000}}, 2, 1},
		"output never goes to level 0":   {[]sized{{0, 1}, {0, 1}, {0, 50}, {1, 500}, {5, 10000}}, 4, 4},
	} {
		t.Run(name, func(t *testing.T) {
			tree := newTestBucket(t, keyShapes[0], nil).tree
			for i, run := range slices.Backward(c.newestFirst) {
				tree.Add([]paimon.DataFile{{Name: fmt.Sprint(i), Level: run.level, Size: run.bytes, MaxSequence: int64(100 - i)}})
			}
			plan := tree.Pick()
			if plan == nil {
				plan = &Compaction{}
			}
			if len(plan.inputs) != c.inputs || plan.level != c.level || plan.dropDeletes != (c.inputs == len(c.newestFirst)) {
				t.Fatalf("plan = %d inputs to level %d (drop deletes: %t), want %d to %d", len(plan.inputs), plan.level, plan.dropDeletes, c.inputs, c.level)
			}
		})
	}
}

func TestBuilderTakesAnyOrder(t *testing.T) {
	for name, c := range map[string]struct {
		batches [][]int64
		files   int
	}{
		"rising":                   {[][]int64{{1, 2, 3}, {4, 5}}, 1},
		"falling":                  {[][]int64{{5, 4}, {3, 1}}, 1},
		"a break between batches":  {[][]int64{{1, 4}, {2, 3}, {9}}, 2},
		"a break in a later batch": {[][]int64{{1, 4}, {6, 5}}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTestBucket(t, keyShapes[0], nil)
			builder, want := b.files.NewBuilder(false), map[int64]int64{}
			for _, keys := range c.batches {
				batch := row.NewBatch(b.files.Schema.Types())
				b.appendRow(batch, row.Insert, 100, 0) // another bucket's row
				var rows []uint32
				for _, key := range keys {
					rows, want[key] = append(rows, uint32(batch.Len())), -key
					b.appendRow(batch, row.Insert, key, -key)
				}
				_, err := builder.Append(t.Context(), batch, rows)
				must(t, err)
			}
			files, err := builder.Finish(t.Context())
			must(t, err)
			if got := b.rowsOf(files); len(files) != c.files || !maps.Equal(got, want) {
				t.Fatalf("%d files hold %v, want %d with %v", len(files), got, c.files, want)
			}
		})
	}
}
