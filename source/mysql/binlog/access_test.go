package binlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func testGrants(t *testing.T, server *testbed.Server) {
	f := follow(t, server, "a")
	f.exec(fmt.Sprintf("CREATE USER bare IDENTIFIED BY '%s'", testbed.Password))
	options := f.log.options // the running stream's server id too
	options.Pool = openPool(t, server, server.Port, "bare")
	log := New(options)
	for _, missing := range [][]string{{"REPLICATION CLIENT", "REPLICATION SLAVE"}, {"REPLICATION SLAVE"}, nil} {
		faults, err := log.CheckAccess(f.ctx)
		testbed.Must(t, err)
		if len(faults) != len(missing) {
			t.Fatalf("faults = %v, want %v", faults, missing)
		}
		for i, grant := range missing {
			if !strings.Contains(faults[i].Cause, grant) {
				t.Errorf("fault %v, want %s", faults[i], grant)
			}
		}
		if len(faults) > 0 {
			f.exec(strings.TrimPrefix(faults[0].Fix, "run "))
		}
	}
	f.exec("INSERT INTO a VALUES (1, 1, '')")
	f.wantMirrored("a")
}
