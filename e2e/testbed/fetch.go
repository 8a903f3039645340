package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const fetchTimeout = 15 * time.Minute

// ErrUnavailable marks a program that is not on this machine and could not be fetched.
var ErrUnavailable = errors.New("unavailable")

// fetches holds one func() (string, error) per recipe, so that a failed fetch is not retried by every test.
var fetches sync.Map

// Fetch returns the folder that the named recipe of scripts/fetch fills.
func Fetch(name string) (string, error) {
	once, _ := fetches.LoadOrStore(name, sync.OnceValues(func() (string, error) { return runRecipe(name) }))
	return once.(func() (string, error))()
}

func runRecipe(name string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(root, "scripts", "fetch"), name)
	cmd.Stderr, cmd.WaitDelay = &log, time.Second
	dir, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s is %w: scripts/fetch: %w\n%s", name, ErrUnavailable, err, lastLines(log.String()))
	}
	return strings.TrimSpace(string(dir)), nil
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module's folder: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
})

// Must ends the test on an error. A program that is unavailable only skips it, unless CI=true.
func Must(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrUnavailable) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// lastLines cuts a log down to the part that explains a failure.
func lastLines(log string) string {
	const keep = 40
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
