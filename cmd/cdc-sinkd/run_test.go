package main

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestTheFirstSignalCancelsAndTheSecondExits(t *testing.T) {
	const childVariable = "CDC_SINKD_SIGNAL_TEST"
	if os.Getenv(childVariable) != "" {
		ctx, release := cancelOnSignal(t.Context(), slog.New(slog.DiscardHandler))
		defer release()
		fmt.Println("running")
		<-ctx.Done()
		fmt.Println("stopping")
		// A last checkpoint that hangs for as long as the parent lives.
		_, err := io.Copy(io.Discard, os.Stdin)
		must(t, err)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	_, err := child.StdinPipe()
	must(t, err)
	stdout, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	lines := bufio.NewScanner(stdout)
	for i, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		if want := []string{"running", "stopping"}[i]; !lines.Scan() || lines.Text() != want {
			t.Fatalf("the child printed %q, want %q", lines.Text(), want)
		}
		must(t, child.Process.Signal(signal))
	}
	if err := child.Wait(); child.ProcessState.ExitCode() != exitFailed {
		t.Errorf("the child ended with %v", err)
	}
}
