package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	exitParked = 3
)

// A verdict ends a verb whose report has already said what is wrong.
type verdict int

func (v verdict) Error() string { return fmt.Sprint("exit code ", int(v)) }

// A parkedError names the tables that a finished run left parked.
type parkedError struct{ error }

var urlPassword = regexp.MustCompile(`(?s)://[^:/]*(:.+@)`)

// maskPasswords hides the password of a URL that was typed where a path or a verb belongs,
// and that a message therefore repeats.
func maskPasswords(message string, args []string) string {
	for _, arg := range args {
		if match := urlPassword.FindStringSubmatch(arg); match != nil {
			quoted := strconv.Quote(match[1])
			message = strings.NewReplacer(match[1], ":******@", quoted[1:len(quoted)-1], ":******@").Replace(message)
		}
	}
	return message
}

// reportFailure prints err, if it needs printing, and returns the exit code.
func reportFailure(stderr io.Writer, command *cobra.Command, args []string, err error) int {
	if code, ok := errors.AsType[verdict](err); ok {
		return int(code)
	}
	if err == nil || errors.Is(err, errReaderGone) {
		return exitDone
	}
	code, message := exitFailed, "cdc-sinkd: "+err.Error()
	if _, ok := errors.AsType[*config.Error](err); ok {
		// Each line starts with its place, which editors can jump to.
		code, message = exitUsage, err.Error()
	} else if _, ok := errors.AsType[usageError](err); ok {
		code = exitUsage
		message += fmt.Sprintf("\nUsage: %s\nRun `%s --help` for examples.", command.UseLine(), command.CommandPath())
	} else if _, ok := errors.AsType[parkedError](err); ok {
		code = exitParked
	}
	for line := range strings.SplitSeq(maskPasswords(message, args), "\n") {
		tell(stderr, line)
	}
	return code
}
