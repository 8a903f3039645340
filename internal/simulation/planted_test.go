package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon/paimontest"
)

var must = paimontest.Must

// plantedBug replaces one piece of the real source, for one build.
type plantedBug struct{ name, file, right, wrong string }

var plantedBugs = []plantedBug{
	{
		"no fence", "checkpoint/log.go",
		"	if errors.Is(err, ErrFenced) {\n		return err\n	}",
		"	if errors.Is(err, ErrFenced) {\n		err = nil\n	}",
	},
	{
		"early acknowledgement", "internal/mirror/barrier.go",
		"	b := m.raiseBarrier()\n",
		"	b := m.raiseBarrier()\n	m.stream.Acknowledge(position)\n",
	},
	{
		"a repeated commit", "commit/publish.go",
		"	done, err := c.findProgress(ctx, change, latest)\n",
		"	done, err := nothingPublished, error(nil)\n",
	},
	{
		"a dropped delete", "lsm/compaction.go",
		"MergeOptions{DropDeletes: c.dropDeletes,",
		"MergeOptions{DropDeletes: true,",
	},
	{
		"a missing fsync", "internal/storage/local_writer.go",
		"		err = w.file.Sync()\n",
		"		err = nil\n",
	},
	{
		"a missing fsync of a folder", "internal/storage/local.go",
		"	return l.syncFolder(folder)\n}",
		"	return nil\n}",
	},
	{
		"no hold on expiry", "checkpoint/term.go",
		"	return mine.heldUntil, nil\n",
		"	return time.Time{}, nil\n",
	},
}

// plant writes the faulty file, and returns an overlay for the go command.
func (b plantedBug) plant(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join("..", "..", b.file))
	must(t, err)
	text, err := os.ReadFile(original)
	must(t, err)
	if count := strings.Count(string(text), b.right); count != 1 {
		t.Fatalf("%s has this %d times, not once, so the bug must be planted anew:\n%s", b.file, count, b.right)
	}
	faulty, overlay := filepath.Join(t.TempDir(), "faulty.go"), filepath.Join(t.TempDir(), "overlay.json")
	must(t, os.WriteFile(faulty, []byte(strings.Replace(string(text), b.right, b.wrong, 1)), 0o600))
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: faulty}})
	must(t, err)
	must(t, os.WriteFile(overlay, replacements, 0o600))
	return overlay
}

// The short form only checks that each bug can still be planted.
func TestPlantedBugsAreCaughtSoak(t *testing.T) {
	const seeds = 1000
	caught := regexp.MustCompile(`seed (\d+): .*`)
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			overlay, program := bug.plant(t), filepath.Join(t.TempDir(), "faulty.test")
			if !testbed.Soaking() {
				return
			}
			if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", program).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			output, err := seedCommand(t.Context(), program, 0, seeds).CombinedOutput()
			found := caught.FindSubmatch(output)
			if found == nil {
				t.Fatalf("no seed of %d caught it: %v\n%s", seeds, err, output)
			}
			t.Logf("%s", found[0])
			seed, err := strconv.ParseUint(string(found[1]), 10, 64)
			must(t, err)
			if output, err := seedCommand(t.Context(), os.Args[0], seed, 1).CombinedOutput(); err != nil {
				t.Fatalf("that seed fails without the bug too: %v\n%s", err, caught.Find(output))
			}
		})
	}
}
