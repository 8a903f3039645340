package storage

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"sync"
)

const writeBufferBytes = 128 << 10

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeBufferBytes) }}

type localWriter struct {
	store *Local
	file  DiskFile
	// buffer is nil once the file has ended.
	buffer *bufio.Writer
}

func newLocalWriter(store *Local, file DiskFile) *localWriter {
	buffer := writeBuffers.Get().(*bufio.Writer)
	buffer.Reset(file)
	return &localWriter{store: store, file: file, buffer: buffer}
}

func (w *localWriter) Write(p []byte) (int, error) {
	if w.buffer == nil {
		return 0, os.ErrClosed
	}
	return w.buffer.Write(p)
}

func (w *localWriter) Commit() error {
	if w.buffer == nil {
		return os.ErrClosed
	}
	err := w.buffer.Flush()
	if err == nil && w.store.durable {
		err = w.file.Sync()
	}
	if err = errors.Join(err, w.close()); err == nil {
		err = w.store.syncFolder(filepath.Dir(w.file.Name()))
	}
	if err != nil {
		w.store.discard(w.file.Name())
	}
	return err
}

func (w *localWriter) Abort() {
	if w.buffer != nil {
		_ = w.close() // the content is unwanted
		w.store.discard(w.file.Name())
	}
}

func (w *localWriter) close() error {
	w.buffer.Reset(nil)
	writeBuffers.Put(w.buffer)
	w.buffer = nil
	return w.file.Close()
}
