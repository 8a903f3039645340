package simulation

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// errKilled is no fault that a store would retry.
var errKilled = fmt.Errorf("the process was killed: %w", fs.ErrClosed)

// mount is the disk as a process sees it. Without a process, its calls neither wait nor fail.
type mount struct {
	*disk
	process *process
}

func (d *disk) store(p *process) *storage.Local { return storage.NewLocalOn(mount{d, p}, "/") }

// do runs effect on the folder that holds name, as the gate decides.
func (m mount) do(kind, name string, effect func(folder *inode, base string) error) error {
	o, err := succeeds, error(syscall.ENOENT)
	if m.process != nil {
		o = m.process.pass(kind, name)
	}
	if folder := m.root.find(path.Dir(name)); folder != nil && (o == succeeds || o == failsLate) {
		err = effect(folder, path.Base(name))
	}
	if err = []error{succeeds: err, fails: syscall.EIO, failsLate: syscall.ETIMEDOUT, killed: errKilled}[o]; err != nil {
		return &fs.PathError{Op: kind, Path: name, Err: err}
	}
	return nil
}

func (m mount) look(kind, name string) (found *inode, err error) {
	err = m.do(kind, name, func(*inode, string) error {
		if found = m.root.find(name); found == nil {
			return syscall.ENOENT
		}
		return nil
	})
	return found, err
}

func (m mount) add(kind, name string, n *inode) error {
	return m.do(kind, name, func(folder *inode, base string) error {
		if folder.entries[base] != nil {
			return syscall.EEXIST
		}
		folder.set(base, n)
		m.changed = append(m.changed, name)
		return nil
	})
}

func (m mount) OpenFile(name string, flags int) (_ storage.DiskFile, err error) {
	n := &inode{}
	if flags&os.O_CREATE != 0 {
		err = m.add("create", name, n)
	} else {
		n, err = m.look("open", name)
	}
	if err != nil {
		return nil, err
	}
	return file{m, info{name, n}}, nil
}

func (m mount) ReadFile(name string) ([]byte, error) {
	n, err := m.look("read", name)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(n.data), nil
}

func (m mount) ReadDir(name string) (entries []fs.DirEntry, err error) {
	n, err := m.look("list", name)
	if err != nil {
		return nil, err
	}
	for _, base := range n.names() {
		entries = append(entries, fs.FileInfoToDirEntry(info{base, n.entries[base]}))
	}
	return entries, nil
}

func (m mount) Stat(name string) (fs.FileInfo, error) {
	n, err := m.look("stat", name)
	return info{name, n}, err
}

func (m mount) Mkdir(name string) error { return m.add("mkdir", name, newFolder()) }

func (m mount) Link(from, to string) error {
	if n := m.root.find(from); n != nil {
		return m.add("link", to, n)
	}
	return &fs.PathError{Op: "link", Path: to, Err: syscall.ENOENT}
}

// Rename is only used within a folder.
func (m mount) Rename(from, to string) error {
	return m.do("rename", to, func(folder *inode, base string) error {
		n := m.root.find(from)
		if n == nil {
			return syscall.ENOENT
		}
		folder.set(base, n)
		folder.set(path.Base(from), nil)
		m.changed = append(m.changed, to)
		return nil
	})
}

func (m mount) Remove(name string) error {
	return m.do("remove", name, func(folder *inode, base string) error {
		if folder.entries[base] == nil {
			return syscall.ENOENT
		}
		folder.set(base, nil)
		m.changed = append(m.changed, name)
		return nil
	})
}

func (m mount) RemoveAll(name string) error {
	if err := m.Remove(name); !os.IsNotExist(err) {
		return err
	}
	return nil
}

type file struct {
	mount mount
	info
}

func (f file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f file) Close() error               { return nil }

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f file) Write(p []byte) (int, error) {
	switch by := f.mount.process; {
	case by != nil && by.dead:
		return 0, errKilled
	case by != nil && f.mount.full:
		return 0, &fs.PathError{Op: "write", Path: f.name, Err: syscall.ENOSPC}
	}
	f.data = append(f.data, p...)
	return len(p), nil
}

func (f file) Sync() error {
	synced := false
	err := f.mount.do("sync", f.name, func(*inode, string) error {
		f.sync()
		synced = true
		return nil
	})
	f.spoilt = f.spoilt || !synced
	return err
}
