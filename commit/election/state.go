package election

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// The folder holds raft.db, with the log, the votes and the format's version, and Raft's
// snapshots/, which carry only the list of members.
const (
	databaseName  = "raft.db"
	versionKey    = "cdc-sinkd.format"
	formatVersion = "1"
	lockTimeout   = time.Second
)

// state is what a node keeps on disk.
type state struct {
	dir       string
	store     *raftboltdb.BoltStore
	snapshots *raft.FileSnapshotStore
}

func openState(dir string, config *raft.Config) (*state, error) {
	s := &state{dir: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, s.explain(err)
	}
	err := s.guard(func() (err error) {
		path := filepath.Join(dir, databaseName)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := create(path, config); err != nil {
				return err
			}
		}
		if s.store, err = openStore(path); err != nil {
			return err
		}
		version, err := s.store.Get([]byte(versionKey))
		if err != nil {
			return fmt.Errorf("read its format version: %w", err)
		}
		if string(version) != formatVersion {
			return fmt.Errorf("it has format version %q, and this build reads only %s", version, formatVersion)
		}
		s.snapshots, err = raft.NewFileSnapshotStoreWithLogger(dir, 1, config.Logger)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func openStore(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: lockTimeout}})
}

// create builds the database under another name, so that a crash cannot leave half a cluster.
func create(path string, config *raft.Config) error {
	temporary := path + ".new"
	if err := os.RemoveAll(temporary); err != nil {
		return err
	}
	store, err := openStore(temporary)
	if err != nil {
		return err
	}
	address, transport := raft.NewInmemTransport(raft.ServerAddress(config.LocalID))
	members := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: address}}}
	err = errors.Join(
		store.Set([]byte(versionKey), []byte(formatVersion)),
		raft.BootstrapCluster(config, store, store, raft.NewDiscardSnapshotStore(), transport, members),
		store.Close(),
	)
	if err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func (s *state) startRaft(config *raft.Config) (instance *raft.Raft, err error) {
	err = s.guard(func() error {
		_, transport := raft.NewInmemTransport(raft.ServerAddress(config.LocalID))
		if instance, err = raft.NewRaft(config, emptyMachine{}, s.store, s.store, s.snapshots, transport); err != nil {
			return err
		}
		// A node that is no member would wait for ever for its turn.
		isThisNode := func(server raft.Server) bool { return server.ID == config.LocalID }
		if !slices.ContainsFunc(instance.GetConfiguration().Configuration().Servers, isThisNode) {
			return errors.Join(fmt.Errorf("it has no member %q", config.LocalID), instance.Shutdown().Error())
		}
		return nil
	})
	return instance, err
}

// guard turns the panics and memory faults with which bbolt and Raft meet a damaged file into errors.
func (s *state) guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged (%v)", cause)
		}
		if err != nil {
			err = s.explain(err)
		}
	}()
	return read()
}

func (s *state) explain(err error) error {
	fix := "the folder is safe to delete, and the next run makes a new one"
	if errors.Is(err, bbolterrors.ErrTimeout) {
		return fmt.Errorf("the Raft state in %s is in use by another process; stop it, or give each daemon its own daemon.state.dir", s.dir)
	}
	if _, isSystem := errors.AsType[syscall.Errno](err); isSystem {
		fix = "set daemon.state.dir to a writable folder with free space"
	}
	return fmt.Errorf("cannot use the Raft state in %s: %w; %s", s.dir, err, fix)
}

func (s *state) logLength() (uint64, error) {
	first, firstErr := s.store.FirstIndex()
	last, lastErr := s.store.LastIndex()
	return last - first + 1, errors.Join(firstErr, lastErr)
}

func (s *state) close() error {
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}

// emptyMachine is the replicated state, of which an election needs none.
type emptyMachine struct{}

func (emptyMachine) Apply(*raft.Log) any                  { return nil }
func (emptyMachine) Snapshot() (raft.FSMSnapshot, error)  { return emptyMachine{}, nil }
func (emptyMachine) Restore(io.ReadCloser) error          { return nil }
func (emptyMachine) Persist(sink raft.SnapshotSink) error { return sink.Close() }
func (emptyMachine) Release()                             {}
