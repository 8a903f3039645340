package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestCompletionPrintsAScriptForEachShell(t *testing.T) {
	for shell, want := range map[string]string{"bash": "complete -o default", "zsh": "#compdef cdc-sinkd", "fish": "complete -c cdc-sinkd"} {
		if got := invoke(t, "completion", shell); got.code != exitDone || !strings.Contains(got.stdout, want) {
			t.Errorf("%s: got %+v", shell, got)
		}
	}
	if got := invoke(t, "completion", "tcsh"); got.code != exitUsage || !strings.Contains(got.stderr, "bash, zsh or fish") {
		t.Errorf("got %+v", got)
	}
}

func TestCompletionOffersWhatFits(t *testing.T) {
	const noFiles = cobra.ShellCompDirectiveNoFileComp
	for _, c := range []struct {
		typed, offered string
		directive      cobra.ShellCompDirective
	}{
		{"", "run", noFiles},
		{"help", "verify", noFiles},
		{"completion", "fish", noFiles},
		{"run", "yaml", cobra.ShellCompDirectiveFilterFileExt},
		{"run x.yaml", "", noFiles},
		{"run x.yaml --log-level", "warn", noFiles},
		{"init", "", noFiles},
		{"scan", "", cobra.ShellCompDirectiveDefault},
		{"scan --snapshot", "", noFiles},
		{"scan absent", "", noFiles},
		{"scan " + sampleWarehouse, "shop.orders", noFiles},
		{"verify " + sampleWarehouse + " shop.notes", "shop.orders", noFiles},
	} {
		got := invoke(t, slices.Concat([]string{cobra.ShellCompNoDescRequestCmd}, strings.Fields(c.typed), []string{""})...)
		words := strings.Fields(got.stdout)
		fits := slices.Contains(words, c.offered) || c.offered == "" && len(words) == 1
		if !fits || words[len(words)-1] != fmt.Sprint(":", c.directive) {
			t.Errorf("after %q: got %q, want %q and directive %d", c.typed, words, c.offered, c.directive)
		}
	}
}
