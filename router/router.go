// Package router decides where a source table's rows go: to which sink table, and to which
// of its buckets.
//
// Invariants:
//   - A row's bucket is the one that Paimon computes from its key.
//   - Rows of one key keep their order.
//   - No routed row is an UpdateBefore, and only a Delete has Missing values.
//
// A Router belongs to one goroutine.
package router

import (
	"fmt"
	"math"
	"slices"

	"github.com/twmb/murmur3"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Route is the rows of a batch that go to one bucket, in rising order.
type Route struct {
	Bucket paimon.Bucket
	Rows   []uint32
}

// Router splits the batches of one sink table by bucket.
type Router struct {
	schema   *paimon.Schema
	key      []int
	byBucket [][]uint32
	routes   []Route
	keyBytes []byte
}

// New returns a router for a table with a fixed number of buckets.
func New(schema *paimon.Schema) *Router {
	return &Router{schema: schema, key: schema.KeyColumns(), byBucket: make([][]uint32, schema.Buckets())}
}

// Split assigns a batch's rows to buckets; the result is valid until the next call. It changes
// the batch: the old row of an update that moves its key becomes a Delete, and -0.0 in a key
// becomes 0.0. An error means that the table cannot take the batch.
func (r *Router) Split(batch *row.Batch) ([]Route, error) {
	if err := r.PrepareKeys(batch); err != nil {
		return nil, err
	}
	if err := r.checkComplete(batch); err != nil {
		return nil, err
	}
	for i := range r.byBucket {
		r.byBucket[i] = r.byBucket[i][:0]
	}
	for i, op := range batch.Ops {
		if op == row.UpdateBefore {
			if row.CompareKeys(r.key, batch, i, batch, i+1) == 0 {
				continue
			}
			batch.Ops[i], batch.Ops[i+1] = row.Delete, row.Insert
		}
		bucket := 0
		if len(r.byBucket) > 1 {
			r.keyBytes = paimon.AppendRow(r.keyBytes[:0], batch, r.key, i)
			bucket = bucketOf(hash(r.keyBytes), len(r.byBucket))
		}
		r.byBucket[bucket] = append(r.byBucket[bucket], uint32(i))
	}
	r.routes = r.routes[:0]
	for number, rows := range r.byBucket {
		if len(rows) > 0 {
			r.routes = append(r.routes, Route{paimon.Bucket{Number: number}, rows})
		}
	}
	return r.routes, nil
}

func hash(binaryRow []byte) int32 {
	const paimonSeed = 42
	return int32(murmur3.SeedSum32(paimonSeed, binaryRow))
}

func bucketOf(hash int32, buckets int) int {
	remainder := int(hash) % buckets
	return max(remainder, -remainder)
}

// PrepareKeys gives keys their stored form, as Split does.
func (r *Router) PrepareKeys(batch *row.Batch) error {
	for _, c := range r.key {
		column, name := &batch.Columns[c], r.schema.Fields[c].Name
		if slices.ContainsFunc(column.States, func(s row.State) bool { return s != row.Present }) {
			return fmt.Errorf("a row has no value for the key column %q; give every row a valid key, and log full row images", name)
		}
		if kind := column.Type.Kind; kind != row.Float && kind != row.Double {
			continue
		}
		for i, bits := range column.Ints {
			value := math.Float64frombits(uint64(bits))
			if column.Type.Kind == row.Float {
				value = float64(math.Float32frombits(uint32(bits)))
			}
			if math.IsNaN(value) {
				return fmt.Errorf("the key column %q holds NaN, which Paimon's readers order differently; change that row's key", name)
			}
			if value == 0 {
				column.Ints[i] = 0
			}
		}
	}
	return nil
}

func (r *Router) checkComplete(batch *row.Batch) error {
	for c := range batch.Columns {
		for i, state := range batch.Columns[c].States {
			if state >= row.Missing && !batch.Ops[i].Retracts() {
				return fmt.Errorf("the log left out column %q of a changed row; have every writer log full row images", r.schema.Fields[c].Name)
			}
		}
	}
	return nil
}
