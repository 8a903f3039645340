package storagetest

import (
	"bytes"
	"fmt"
	"iter"
)

// EveryDamage yields, for each byte, the content cut off there and with that byte changed in three ways.
func EveryDamage(content []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for at := range content {
			if !yield(fmt.Sprint("cut at ", at), content[:at]) {
				return
			}
			// The first two make digits of digits and letters of letters.
			for _, bits := range []byte{1, 6, 0xff} {
				damaged := bytes.Clone(content)
				damaged[at] ^= bits
				if !yield(fmt.Sprintf("bits %#x of byte %d", bits, at), damaged) {
					return
				}
			}
		}
	}
}
