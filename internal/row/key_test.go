package row

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestKeysKeepTheirValuesAndOrder(t *testing.T) {
	types := []Type{{Kind: BigInt}, {Kind: Double}, {Kind: Bytes}, {Kind: String}}
	key, random := []int{2, 3, 0}, rand.New(rand.NewPCG(1, 0))
	rows, decoded := NewBatch(types), NewBatch(types)
	var keys [][]byte
	for i := range 300 {
		rows.Ops = append(rows.Ops, Insert)
		rows.Columns[0].AppendInt(random.Int64N(5) - 2)
		rows.Columns[1].AppendInt(7)
		for _, c := range []int{2, 3} {
			for range random.IntN(3) {
				rows.Columns[c].Data = append(rows.Columns[c].Data, []byte{0, 1, 0xFF}[random.IntN(3)])
			}
			rows.Columns[c].EndBytes()
		}
		keys = append(keys, AppendKey(nil, rows, key, i))

		for length := range len(keys[i]) {
			if decoded.AppendKeyRow(key, keys[i][:length]) == nil {
				t.Fatalf("the first %d bytes of %x pass for a key", length, keys[i])
			}
		}
		if err := decoded.AppendKeyRow(key, keys[i]); err != nil || CompareKeys(key, rows, i, decoded, i) != 0 || decoded.Columns[1].States[i] != Null {
			t.Fatalf("the key %x reads back as another (%v)", keys[i], err)
		}
		for j := range i {
			if got, want := bytes.Compare(keys[i], keys[j]), CompareKeys(key, rows, i, rows, j); got != want {
				t.Fatalf("%x against %x = %d, want %d", keys[i], keys[j], got, want)
			}
		}
	}
}
