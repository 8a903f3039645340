package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"
)

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

// newLogger also returns progress bars if the log goes to a terminal. The caller closes them.
func newLogger(stderr io.Writer, format string, level slog.Level) (*slog.Logger, *progressBars) {
	options := &slog.HandlerOptions{Level: level}
	switch {
	case format == "json":
		return slog.New(slog.NewJSONHandler(safeJSONWriter{stderr}, options)), nil
	case format == "text" || !isTerminal(stderr) || os.Getenv("TERM") == "dumb":
		return slog.New(slog.NewTextHandler(stderr, options)), nil
	default:
		bars := newProgressBars(stderr)
		return slog.New(newReadableHandler(bars.container, level)), bars
	}
}

// A safeJSONWriter takes whole lines of JSON.
type safeJSONWriter struct{ out io.Writer }

func (w safeJSONWriter) Write(line []byte) (int, error) {
	_, err := w.out.Write(escapeUnsafeJSON(line))
	return len(line), err
}

// A readableHandler writes "15:04:05 INFO  message  key=value".
type readableHandler struct {
	// Handler writes only a record's attributes, into attributes.
	slog.Handler
	out        io.Writer
	mu         *sync.Mutex
	attributes *bytes.Buffer
}

func newReadableHandler(out io.Writer, level slog.Level) readableHandler {
	attributes := new(bytes.Buffer)
	dropBuiltIn := func(groups []string, attribute slog.Attr) slog.Attr {
		_, isLevel := attribute.Value.Any().(slog.Level)
		if len(groups) == 0 && (isLevel || attribute.Key == slog.MessageKey) {
			return slog.Attr{}
		}
		return attribute
	}
	text := slog.NewTextHandler(attributes, &slog.HandlerOptions{Level: level, ReplaceAttr: dropBuiltIn})
	return readableHandler{text, out, new(sync.Mutex), attributes}
}

func (h readableHandler) Handle(ctx context.Context, record slog.Record) error {
	line := fmt.Appendf(nil, "%s %-5s %s  ", record.Time.Format(time.TimeOnly), record.Level, printable(record.Message))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attributes.Reset()
	record.Time = time.Time{}
	if err := h.Handler.Handle(ctx, record); err != nil {
		return err
	}
	_, err := h.out.Write(append(bytes.TrimSpace(append(line, h.attributes.Bytes()...)), '\n'))
	return err
}

func (h readableHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	h.Handler = h.Handler.WithAttrs(attributes)
	return h
}

func (h readableHandler) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}
