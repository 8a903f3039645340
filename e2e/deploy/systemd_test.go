package deploy_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip(err)
	}
	// It demands that the program exists, and only warns of a key that it does not know.
	unit := strings.ReplaceAll(readFile(t, checkout, "deploy/systemd/cdc-sinkd@.service"), "/usr/local/bin/cdc-sinkd", "/bin/true")
	report, err := exec.CommandContext(t.Context(), analyze, "verify", writeFile(t, t.TempDir(), "cdc-sinkd@shop.service", unit)).CombinedOutput()
	if err != nil || strings.Contains(string(report), "cdc-sinkd") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, report)
	}
}
