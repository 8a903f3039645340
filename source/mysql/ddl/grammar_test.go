package ddl

import (
	"strings"
	"testing"
)

func TestNumberTooLongForTheParserCostsOnlyACopy(t *testing.T) {
	session := Session{Charset: "utf8mb4", Database: "shop", Version: 80403}
	for number, understood := range map[string]bool{"1.5": true, strings.Repeat("9", 90) + ".5": false} {
		if got := Classify("ALTER TABLE t ADD c DOUBLE DEFAULT "+number, session); (got.Kind == Alter) != understood || len(got.Tables) != 1 {
			t.Errorf("%s: %+v", number, got)
		}
		if got := FindFootprint("UPDATE t SET c = "+number, session); (got != nil) != understood {
			t.Errorf("%s: %+v", number, got)
		}
	}
}
