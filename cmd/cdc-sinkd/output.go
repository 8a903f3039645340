package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
)

var errReaderGone = errors.New("standard output is closed")

// A resultWriter tells a reader that has had enough, such as head, from other broken pipes.
type resultWriter struct{ io.Writer }

func (w resultWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		err = errReaderGone
	}
	return n, err
}

func isTerminal(w io.Writer) bool {
	if results, ok := w.(resultWriter); ok {
		w = results.Writer
	}
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// tell writes a line to standard error, whose failure there is no place left to report.
func tell(stderr io.Writer, line string) { _, _ = fmt.Fprintln(stderr, printable(line)) }

// isUnsafe reports whether a character can drive a terminal or reorder the text around it.
func isUnsafe(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

func printable(text string) string { return string(appendPrintable(nil, []byte(text))) }

// appendPrintable writes unsafe characters and invalid bytes as Go's escapes.
func appendPrintable(out, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if isPlain := r >= ' ' && r <= '~'; !isPlain && (isUnsafe(r) || r == utf8.RuneError && size == 1) {
			quoted := strconv.QuoteToASCII(string(text[:size]))
			out = append(out, quoted[1:len(quoted)-1]...)
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

func addJSONFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print the report as JSON")
}

// printReport prints a report as JSON, or for people with describe.
func printReport[Report any](command *cobra.Command, asJSON bool, report Report, describe func(*page, Report)) error {
	var p page
	if asJSON {
		encoded, err := json.MarshalIndent(report, "", "  ")
		if err != nil {
			return err
		}
		p.text = append(escapeUnsafeJSON(encoded), '\n')
	} else {
		describe(&p, report)
	}
	_, err := command.OutOrStdout().Write(p.text)
	return err
}

// escapeUnsafeJSON escapes the unsafe characters that JSON lets stand in a string.
func escapeUnsafeJSON(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r > '~' && isUnsafe(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
