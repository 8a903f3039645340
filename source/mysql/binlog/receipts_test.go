package binlog

import (
	"errors"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

func TestWritesReceivedUnloggedLoseThePositionOnce(t *testing.T) {
	testbed.EachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		ours, other := testbed.Start(t, flavor, "--log-slave-updates=0"), testbed.Start(t, flavor, "--server-id=2")
		other.Replicate(t, ours)
		f := follow(t, ours, "a")
		f.exec("INSERT INTO a VALUES (1, 1, '')")
		f.wantMirrored("a")
		other.AwaitReplayed(t, ours)
		other.Promote(t)
		ours.Replicate(t, other)
		other.Exec(t, "INSERT INTO "+f.database+".a VALUES (2, 2, '')")
		ours.AwaitReplayed(t, other)
		ours.Promote(t)

		f.head()
		if err := f.failure(); !errors.Is(err, source.ErrPositionLost) {
			t.Errorf("the running stream: %v", err)
		}
		f.close()
		if err := f.open(); !errors.Is(err, source.ErrPositionLost) {
			t.Fatalf("a stream from before: %v", err)
		}
		f.exec("DELETE FROM a WHERE id = 2")
		f.position = f.head()
		for _, insert := range []string{"INSERT INTO a VALUES (3, 3, '')", "INSERT INTO a VALUES (4, 4, '')"} {
			testbed.Must(t, f.open())
			f.exec(insert)
			f.wantMirrored("a")
			f.close()
		}
	})
}

func TestReplicaSeededPastThePositionCannotContinue(t *testing.T) {
	seeded := testbed.Start(t, testbed.MariaDB, "--server-id=2", "--log-slave-updates")
	seeded.Exec(t, "RESET MASTER; SET server_id = 1, gtid_seq_no = 151; ANALYZE TABLE mysql.db")
	log := New(Options{Pool: openPool(t, seeded, seeded.Port, testbed.User), ServerID: 1000})
	for gtid, want := range map[string]error{"0-1-100": source.ErrPositionLost, "0-1-151": nil} {
		from, err := parsePosition("first.000001:4;gtid="+gtid+";server=1", true)
		testbed.Must(t, err)
		if to, err := log.translate(t.Context(), from); !errors.Is(err, want) {
			t.Errorf("%s: %v, %v; want %v", gtid, to, err, want)
		}
	}
}
