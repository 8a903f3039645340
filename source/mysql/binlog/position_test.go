package binlog

import (
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const origin = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

func TestPositionTextRoundTrips(t *testing.T) {
	for text, mariaDB := range map[string]bool{
		"binlog.000001:4": false,
		"odd%3Bname:x.1000000:5000000000;created=7": false,
		"binlog.000001:157;gtid=":                   false,
		"binlog.000002:900;created=9;gtid=" + origin + ":1-5:7:blue:1;xa=binlog.000001:200;gtid=" + origin + ":1-2": false,
		"binlog.000002:900;gtid=0-1-5,7-9-2;xa=binlog.000002:300;created=9;gtid=0-1-3":                              true,
	} {
		parsed, err := parsePosition(text, mariaDB)
		if err != nil || parsed.String() != text {
			t.Errorf("%s became %v, %v", text, parsed, err)
		}
	}
}

func TestUnknownPositionsAreRefused(t *testing.T) {
	for _, text := range []string{
		"", "binlog.000001", "binlog:4", "000001:4", "binlog.000001:3", "binlog.000001:-4", "0/16B3748", origin + ":1-5",
		"binlog.000001:4;future=1", "binlog.000001:4;created=x", "binlog.000001:4;created=1;future=1",
		"binlog.000001:4;gtid=0-1-x", "binlog.000001:4;gtid=0-1-5;future=1", "binlog.000001:4;gtid=0-1-5'",
		"binlog.000001:4;xa=binlog.000002:4",
	} {
		for _, mariaDB := range []bool{false, true} {
			if parsed, err := parsePosition(text, mariaDB); err == nil {
				t.Errorf("%q was read as %s", text, parsed)
			}
		}
	}
}

func TestCoversOrdersByFileNumberAndOffset(t *testing.T) {
	var rising []*position
	for _, text := range []string{"b.000001:4", "b.000001:900", "b.000001:5000000000", "b.999999:4", "b.1000000:4"} {
		parsed, err := parsePosition(text, false)
		testbed.Must(t, err)
		rising = append(rising, parsed)
	}
	for i, a := range rising {
		for j, b := range rising {
			if a.Covers(b) != (i >= j) {
				t.Errorf("%s covers %s: %t", a, b, a.Covers(b))
			}
		}
	}
}
