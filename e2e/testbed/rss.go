package testbed

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// watchRSS follows the process's peak resident memory in /proc until it ends, and returns a getter.
// The figure from wait4 would not do: it starts at the parent's own peak.
func (p *Process) watchRSS() func() int64 {
	var peak atomic.Int64
	go func() {
		for ; p.Running(); time.Sleep(20 * time.Millisecond) {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
			if err != nil {
				return
			}
			var kiB int64
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			if _, err := fmt.Sscan(rest, &kiB); err == nil {
				peak.Store(kiB << 10)
			}
		}
	}()
	return peak.Load
}
