package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// LockShared is Lock for any number of holders, who together keep out a caller of Lock.
func (l *Local) LockShared(path string) (release func(), err error) {
	name, err := l.resolve(context.Background(), path)
	if err != nil {
		return nil, err
	}
	created, err := l.openFile(name, 0)
	if err != nil {
		return nil, err
	}
	_ = created.Close() // nothing was written
	// NFS grants a shared lock only on a file that is open for reading.
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	release = sync.OnceFunc(func() { _ = file.Close() })
	if err = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB); err == nil {
		return release, nil
	}
	release()
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
}
