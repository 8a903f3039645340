package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

func TestAWatchedStatusFitsTheScreenWithTroubleFirst(t *testing.T) {
	report := status.Report{Pipeline: "shop", Checkpoint: 7}
	for i := range 1000 {
		report.Tables = append(report.Tables, status.Table{Source: fmt.Sprint("shop.t", i), State: "streaming"})
	}
	report.Tables[999] = status.Table{Source: "shop.\x1b[2Jlast", State: "parked", Reason: strings.Repeat("長", 100)}
	screen := strings.NewReplacer("\x1b[H", "", "\x1b[K", "", "\x1b[J", "").Replace(string(drawScreen(report, 60, 20)))
	lines := strings.Split(screen, "\n")
	if len(lines) != 20 || !strings.HasPrefix(lines[6], `shop.\x1b[2Jlast`) || lines[18] != "... and 988 more lines" {
		t.Errorf("the screen is\n%s", screen)
	}
	for _, line := range lines {
		if runewidth.StringWidth(line) >= 60 || strings.Contains(line, "\x1b") {
			t.Errorf("the line %q is too wide or drives the terminal", line)
		}
	}
}
