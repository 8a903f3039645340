package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// Main runs a program such as the demo, and exits. Every temporary file goes into one folder,
// which is removed when the program returns or is interrupted.
func Main(name string, program func(scratch string) error) {
	if err := runInScratch(name, program); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func runInScratch(name string, program func(scratch string) error) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "cdc-sinkd-"+name+"-")
	if err != nil {
		return err
	}
	if err := os.Chmod(scratch, 0o711); err != nil { // Postgres may run as another user
		return err
	}
	if err := os.Setenv("TMPDIR", scratch); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- program(scratch) }()
	select {
	case err = <-done:
	case <-interrupted.Done():
		err = errors.New("interrupted")
	}
	killAll()
	return errors.Join(err, os.RemoveAll(scratch))
}
