package cast

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

func typeOf(t *testing.T, name string) row.Type {
	t.Helper()
	parsed, err := row.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestAValueIsKeptOrNull(t *testing.T) {
	const null = "NULL"
	for _, c := range []struct {
		from, value, to, want string
		widens                bool
	}{
		{"TINYINT", "-128", "BIGINT", "-128", true},
		{"INT", "-2147483648", "DOUBLE", "-2147483648", true},
		{"INT", "-7", "DECIMAL(12, 2)", "-7.00", true},
		{"BIGINT", "-9223372036854775808", "DECIMAL(38, 19)", "-9223372036854775808.0000000000000000000", true},
		{"DECIMAL(8, 3)", "-1.255", "DECIMAL(20, 5)", "-1.25500", true},
		{"DECIMAL(20, 0)", "18446744073709551615", "DECIMAL(38, 18)", "18446744073709551615.000000000000000000", true},
		{"FLOAT", "0.1", "DOUBLE", "0.10000000149011612", true},
		{"DATE", "1969-12-31", "TIMESTAMP(0)", "1969-12-31T00:00:00", true},
		{"TIMESTAMP(3)", "2024-01-02 03:04:05.678", "TIMESTAMP(6)", "2024-01-02T03:04:05.678000", true},

		{"BIGINT", "127", "TINYINT", "127", false},
		{"BIGINT", "128", "TINYINT", null, false},
		{"BIGINT", "9007199254740993", "DOUBLE", null, false},
		{"BIGINT", "5", "DECIMAL(18, 0)", "5", false},
		{"DECIMAL(8, 3)", "1.250", "DECIMAL(8, 2)", "1.25", false},
		{"DECIMAL(8, 3)", "1.255", "DECIMAL(8, 2)", null, false},
		{"DECIMAL(30, 0)", "-100000000000000000000", "DECIMAL(20, 0)", null, false},
		{"DECIMAL(8, 3)", "2.000", "INT", "2", false},
		{"DOUBLE", "0.5", "FLOAT", "0.5", false},
		{"DOUBLE", "0.1234567890123", "FLOAT", null, false},
		{"DOUBLE", "NaN", "INT", null, false},
		{"INT", "12", "STRING", "12", false},
		{"INT", "2", "BOOLEAN", null, false},
		{"BOOLEAN", "true", "INT", "1", false},
		{"STRING", "007", "INT", "7", false},
		{"STRING", "1/2", "DOUBLE", null, false},
		{"STRING", "1e999999999", "DECIMAL(8, 0)", null, false},
		{"STRING", "2024-02-30", "DATE", null, false},
		{"BYTES", "\xff", "STRING", null, false},
		{"TIMESTAMP(6)", "2024-01-02 03:04:05.678901", "TIMESTAMP(3)", null, false},
		{"TIMESTAMP(6)", "2024-01-02 03:04:05", "DATE", null, false},
	} {
		from, to := row.Vector{Type: typeOf(t, c.from)}, row.Vector{Type: typeOf(t, c.to)}
		if !parse(&from, []byte(c.value)) {
			t.Fatalf("%s does not hold %q", c.from, c.value)
		}
		from.AppendAbsent(row.Missing)
		Append(&to, &from)
		got := null
		if to.States[0] == row.Present {
			got = string(AppendText(nil, &to, 0))
		}
		if widens := Widens(from.Type, to.Type); got != c.want || widens != c.widens || to.States[1] != row.Missing {
			t.Errorf("%+v: got %s, widens %t, states %v", c, got, widens, to.States)
		}
	}
}

func TestWideningIsTransitive(t *testing.T) {
	var types []row.Type
	for _, name := range []string{
		"BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(5, 0)", "DECIMAL(12, 2)", "DECIMAL(20, 0)",
		"DECIMAL(38, 10)", "DATE", "TIMESTAMP(0)", "TIMESTAMP(6)", "TIMESTAMP(6) WITH LOCAL TIME ZONE", "STRING", "BYTES", "ARRAY<INT>",
	} {
		types = append(types, typeOf(t, name))
	}
	for _, a := range types {
		for _, b := range types {
			for _, c := range types {
				if Widens(a, b) && Widens(b, c) && !Widens(a, c) {
					t.Errorf("%s widens to %s and that to %s, but not in one step", a, b, c)
				}
			}
		}
	}
}
