package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxReadyFolders bounds Local.ready. Forgetting a folder costs only a few fsyncs.
const maxReadyFolders = 1 << 15

// openFile opens a file for writing, creating it and its folders as needed.
func (l *Local) openFile(name string, flags int) (DiskFile, error) {
	for retried := false; ; retried = true {
		if err := l.prepareFolder(filepath.Dir(name)); err != nil {
			return nil, err
		}
		file, err := l.disk.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags)
		if retried || !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
		// Someone has removed a folder that was ready.
		l.forgetFolders()
	}
}

// prepareFolder makes a folder exist under a durable name.
func (l *Local) prepareFolder(folder string) error {
	l.mu.Lock()
	ready := l.ready[folder]
	l.mu.Unlock()
	if ready {
		return nil
	}
	var err error
	if folder == l.root {
		err = l.makeAbsent(folder)
	} else if err = l.prepareFolder(filepath.Dir(folder)); err == nil {
		err = l.makeFolder(folder)
	}
	if errors.Is(err, fs.ErrNotExist) {
		// Someone has removed a parent that was ready.
		err = l.makeAbsent(folder)
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.ready) >= maxReadyFolders {
		clear(l.ready)
	}
	l.ready[folder] = true
	return nil
}

// makeAbsent makes a folder and its parents. It syncs only what it makes: those above the root
// may not be ours to open.
func (l *Local) makeAbsent(folder string) error {
	_, err := l.disk.Stat(folder)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		if err = l.makeAbsent(parent); err == nil {
			err = l.makeFolder(folder)
		}
	}
	return err
}

func (l *Local) makeFolder(folder string) error {
	err := l.disk.Mkdir(folder)
	if errors.Is(err, fs.ErrExist) {
		// fs.ErrExist must not reach the caller of PutIfAbsent, who would take it for a lost race.
		var info fs.FileInfo
		if info, err = l.disk.Stat(folder); err == nil && !info.IsDir() {
			err = &fs.PathError{Op: "mkdir", Path: folder, Err: syscall.ENOTDIR}
		}
	}
	if err != nil {
		return err
	}
	return l.syncFolder(filepath.Dir(folder))
}

func (l *Local) syncFolder(folder string) error {
	if !l.durable {
		return nil
	}
	file, err := l.disk.OpenFile(folder, os.O_RDONLY)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (l *Local) forgetFolders() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.ready)
}
