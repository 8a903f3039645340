package binlog

import (
	"errors"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func TestGTIDSetsCompareAcrossServers(t *testing.T) {
	const other = "4e11fa47-71ca-11e1-9e33-c80aa9429562"
	for _, test := range []struct {
		theirs, ours          string
		mariaDB, holds, meets bool
	}{
		{origin + ":1-9," + other + ":1", origin + ":1-5", false, true, true},
		{origin + ":1-4:6-9", origin + ":1-5", false, false, true},
		{origin + ":1-9", origin + ":1-5:blue:1", false, false, true},
		{other + ":1-9", origin + ":1-5", false, false, false},
		{origin + ":1-9", "", false, true, false},
		{"0-1-100,0-2-120", "0-1-100", true, true, true},
		{"0-1-90,0-2-120", "0-1-100", true, false, true}, // it went on from an earlier transaction
		{"0-1-100", "0-5-7,0-1-100", true, true, true},   // it was made from a later backup
		{"0-1-100", "0-1-100,1-1-3", true, false, true},
		{"0-7-500", "0-1-100", true, false, false},
	} {
		theirs, err := parseGTIDs(test.theirs, test.mariaDB)
		testbed.Must(t, err)
		ours, err := parseGTIDs(test.ours, test.mariaDB)
		testbed.Must(t, err)
		if holds, meets := theirs.holds(ours.newest()), theirs.meets(ours); holds != test.holds || meets != test.meets {
			t.Errorf("%+v: holds %t, meets %t", test, holds, meets)
		}
	}
}

func TestPositionsOfTwoServersCoverNothingOfEachOther(t *testing.T) {
	a, err := parsePosition("b.000001:4;server=1", true)
	testbed.Must(t, err)
	b, err := parsePosition("b.000009:4;server=2", true)
	testbed.Must(t, err)
	if a.Covers(b) || b.Covers(a) || b.String() != "b.000009:4;server=2" {
		t.Errorf("%s and %s", a, b)
	}
}

func TestOnlyAPassingRivalIsOutlasted(t *testing.T) {
	var l link
	now := time.Unix(1000, 0)
	for i := range maxDisplacements + 1 {
		if l.noteDisplacement(now) != (i < maxDisplacements) {
			t.Errorf("displacement %d", i+1)
		}
	}
	if !l.noteDisplacement(now.Add(2 * displacementWindow)) {
		t.Error("old displacements still count")
	}
}

func testTenure(t *testing.T, server *testbed.Server) {
	proxy := testbed.StartProxy(t, server.Addr())
	f := followVia(t, server, proxy.Port, 100*time.Millisecond, "a")
	f.close()
	f.log.options.Tenure = source.Tenure{Pipeline: "ours", Patience: time.Minute}
	testbed.Must(t, f.open())
	woken, err := f.log.Stream(f.ctx, f.position)
	testbed.Must(t, err)
	f.exec("INSERT INTO a VALUES (1, 1, '')")
	f.wantMirrored("a")
	testbed.Must(t, woken.Close())

	f.close()
	f.log.options.Tenure.Patience = time.Second
	testbed.Must(t, f.open())
	proxy.Cut()
	if err := f.failure(); !errors.Is(err, source.ErrUnavailable) {
		t.Errorf("cut off: %v", err)
	}
}

func testBacklog(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a")
	before := f.head()
	f.exec("SET GLOBAL binlog_expire_logs_seconds = 7200;" + insertMany("a", 0, 100) + "FLUSH BINARY LOGS;" + insertMany("a", 100, 100))
	behind, err := f.log.Backlog(f.ctx, before)
	testbed.Must(t, err)
	current, err := f.log.Backlog(f.ctx, f.head())
	testbed.Must(t, err)
	if behind.Bytes < 200_000 || current.Bytes > 1000 || behind.Retention != 2*time.Hour {
		t.Errorf("behind: %+v, current: %+v", behind, current)
	}
}
