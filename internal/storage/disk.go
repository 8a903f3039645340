package storage

import (
	"io"
	"io/fs"
	"os"
)

// Disk is the calls that Local makes of a filesystem, with the meanings that they have in
// package os. It lets a simulation lose what Local has not synced.
type Disk interface {
	OpenFile(name string, flags int) (DiskFile, error)
	ReadFile(name string) ([]byte, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
	Mkdir(name string) error
	Rename(from, to string) error
	Link(from, to string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// DiskFile is an open file or folder.
type DiskFile interface {
	io.WriteCloser
	io.ReaderAt
	Name() string
	Stat() (fs.FileInfo, error)
	Sync() error
}

const (
	fileMode   = 0o666
	folderMode = 0o777
)

type systemDisk struct{}

func (systemDisk) OpenFile(name string, flags int) (DiskFile, error) {
	file, err := os.OpenFile(name, flags, fileMode)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (systemDisk) ReadFile(name string) ([]byte, error)       { return os.ReadFile(name) }
func (systemDisk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (systemDisk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (systemDisk) Mkdir(name string) error                    { return os.Mkdir(name, folderMode) }
func (systemDisk) Rename(from, to string) error               { return os.Rename(from, to) }
func (systemDisk) Link(from, to string) error                 { return os.Link(from, to) }
func (systemDisk) Remove(name string) error                   { return os.Remove(name) }
func (systemDisk) RemoveAll(name string) error                { return os.RemoveAll(name) }
