package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const (
	fileMode   = 0o666
	folderMode = 0o777
	// maxReadyFolders bounds Local.ready. Forgetting a folder costs only a few fsyncs.
	maxReadyFolders = 1 << 15
)

// Local is a Store on a local filesystem that has hard links.
type Local struct {
	root    string
	durable bool

	mu sync.Mutex
	// ready has the folders whose names are known to be durable. That a folder exists does not
	// show this: whoever made it may not have synced its parent yet, or may have died first.
	ready map[string]bool
}

// NewLocal returns the store at root. Nothing is created until the first write.
func NewLocal(root string) *Local {
	l := NewScratch(root)
	l.durable = true
	return l
}

// NewScratch is NewLocal without fsync, for files that need not outlive the process.
func NewScratch(root string) *Local {
	return &Local{root: filepath.Clean(root), ready: map[string]bool{}}
}

// Root is the store's folder.
func (l *Local) Root() string { return l.root }

// Create implements Store.
func (l *Local) Create(ctx context.Context, path string) (Writer, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := l.openFile(name, os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return newLocalWriter(l, file), nil
}

// CreateAll implements Store. It syncs each folder once.
func (l *Local) CreateAll(ctx context.Context, files []File) error {
	folders := map[string]bool{}
	for _, file := range files {
		name, err := l.resolve(ctx, file.Path)
		if err != nil {
			return err
		}
		if err := l.writeNew(name, file.Content, l.durable); err != nil {
			return err
		}
		folders[filepath.Dir(name)] = true
	}
	for folder := range folders {
		if err := l.syncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}

// Open implements Store.
func (l *Local) Open(ctx context.Context, path string) (Reader, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localReader{file, info.Size()}, nil
}

type localReader struct {
	*os.File
	size int64
}

func (r localReader) Size() int64 { return r.size }

// Get implements Store.
func (l *Local) Get(ctx context.Context, path string) ([]byte, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(name)
}

// Put implements Store.
func (l *Local) Put(ctx context.Context, path string, content []byte) error {
	return l.put(ctx, path, content, l.durable, os.Rename)
}

// PutHint implements Store.
func (l *Local) PutHint(ctx context.Context, path string, content []byte) error {
	return l.put(ctx, path, content, false, os.Rename)
}

// PutIfAbsent implements Store. Unlike a rename, a link fails if its name is taken.
func (l *Local) PutIfAbsent(ctx context.Context, path string, content []byte) error {
	return l.put(ctx, path, content, l.durable, os.Link)
}

func (l *Local) put(ctx context.Context, path string, content []byte, durable bool, place func(from, to string) error) error {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return err
	}
	folder := filepath.Dir(name)
	temporary := filepath.Join(folder, "."+rand.Text()+".tmp")
	if err := l.writeNew(temporary, content, durable); err != nil {
		return &fs.PathError{Op: "put", Path: name, Err: err}
	}
	err = place(temporary, name)
	discard(temporary)
	if err != nil {
		return &fs.PathError{Op: "put", Path: name, Err: errors.Unwrap(err)}
	}
	if !durable {
		return nil
	}
	return l.syncFolder(folder)
}

// List implements Store.
func (l *Local) List(ctx context.Context, folder string) ([]Entry, error) {
	name, err := l.resolve(ctx, folderPath(folder))
	if err != nil {
		return nil, err
	}
	found, err := os.ReadDir(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, entry := range found {
		if !strings.HasPrefix(entry.Name(), ".") {
			entries = append(entries, Entry{Name: entry.Name(), IsFolder: isFolder(name, entry)})
		}
	}
	return entries, nil
}

// isFolder follows a symbolic link, since an operator may move a table to another disk.
func isFolder(parent string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := os.Stat(filepath.Join(parent, entry.Name()))
	return err == nil && info.IsDir()
}

// Delete implements Store.
func (l *Local) Delete(ctx context.Context, path string) error {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return err
	}
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l *Local) resolve(ctx context.Context, path string) (string, error) {
	if err := admit(ctx, path); err != nil {
		return "", err
	}
	return filepath.Join(l.root, filepath.FromSlash(path)), nil
}

func (l *Local) writeNew(name string, content []byte, durable bool) error {
	file, err := l.openFile(name, os.O_EXCL)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		discard(name)
	}
	return err
}

// openFile opens a file for writing, creating it and its folders as needed.
func (l *Local) openFile(name string, flags int) (*os.File, error) {
	for retried := false; ; retried = true {
		if err := l.prepareFolder(filepath.Dir(name)); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags, fileMode)
		if retried || !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
		// Someone has removed a folder that was ready.
		l.mu.Lock()
		clear(l.ready)
		l.mu.Unlock()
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
	_, err := os.Stat(folder)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		if err = l.makeAbsent(parent); err == nil {
			err = l.makeFolder(folder)
		}
	}
	return err
}

func (l *Local) makeFolder(folder string) error {
	err := os.Mkdir(folder, folderMode)
	if errors.Is(err, fs.ErrExist) {
		// fs.ErrExist must not reach the caller of PutIfAbsent, who would take it for a lost race.
		var info fs.FileInfo
		if info, err = os.Stat(folder); err == nil && !info.IsDir() {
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
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// discard removes a file that nothing refers to, so a failure costs only its space.
func discard(name string) { _ = os.Remove(name) }
