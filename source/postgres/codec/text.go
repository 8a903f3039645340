package codec

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Text is the inverse of Decoder.Append: it gives entry i, which must be present, in a form
// that the server reads as a value of the column.
func (c Column) Text(from *row.Vector, i int) string {
	if c.Delimiter == 0 {
		return scalarText(from, i)
	}
	elements := row.Vector{Type: from.Type.Element()}
	from.UnpackArray(i, &elements)
	texts := make([]string, elements.Len())
	for j, state := range elements.States {
		if texts[j] = "NULL"; state == row.Present {
			texts[j] = `"` + elementEscaper.Replace(scalarText(&elements, j)) + `"`
		}
	}
	return "{" + strings.Join(texts, string(rune(c.Delimiter))) + "}"
}

func scalarText(from *row.Vector, i int) string {
	switch from.Type.Kind {
	case row.Boolean:
		if from.Ints[i] == 0 {
			return "f"
		}
		return "t"
	case row.Float:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(from.Ints[i]))), 'g', -1, 32)
	case row.Double:
		return strconv.FormatFloat(math.Float64frombits(uint64(from.Ints[i])), 'g', -1, 64)
	case row.Decimal:
		return decimalText(from, i)
	case row.Date:
		return time.Unix(from.Ints[i]*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case row.Timestamp:
		return time.UnixMicro(from.Ints[i]).UTC().Format("2006-01-02 15:04:05.999999")
	case row.ZonedTimestamp:
		return time.UnixMicro(from.Ints[i]).UTC().Format("2006-01-02 15:04:05.999999-07")
	case row.Bytes:
		return `\x` + hex.EncodeToString(from.Bytes(i))
	case row.String:
		return string(from.Bytes(i))
	default:
		return strconv.FormatInt(from.Ints[i], 10)
	}
}

func decimalText(from *row.Vector, i int) string {
	unscaled := new(big.Int)
	if !from.Type.Variable() {
		unscaled.SetInt64(from.Ints[i])
	} else if unscaled.SetBytes(from.Bytes(i)); int8(from.Bytes(i)[0]) < 0 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), 8*row.WideDecimalSize))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(from.Type.Scale)), nil)
	return new(big.Rat).SetFrac(unscaled, unit).FloatString(from.Type.Scale)
}
