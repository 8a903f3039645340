package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// Build compiles cdc-sinkd into a folder, and returns its path. The working folder must be in the checkout.
// It has the race detector if the caller has.
func Build(dir string) (string, error) {
	binary := filepath.Join(dir, "cdc-sinkd")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "github.com/cdc-sinkd/cdc-sinkd/cmd/cdc-sinkd")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if Racing() {
		build.Args, build.Env = slices.Insert(build.Args, 2, "-race"), append(build.Env, "CGO_ENABLED=1")
	}
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build cdc-sinkd: %w\n%s", err, out)
	}
	return binary, nil
}

// Racing reports whether the race detector is on, under which the binary takes several times the memory and the time.
func Racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
