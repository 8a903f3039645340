package election

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// The folder holds raft.db, with the format's version, the current term and the last vote.
const (
	databaseName  = "raft.db"
	versionKey    = "cdc-sinkd.format"
	formatVersion = "1"
	lockTimeout   = time.Second
)

// state is a node's term and vote. Raft panics if it cannot save those, so they are kept in
// memory and written through: a full disk costs no more than a lost one.
type state struct {
	dir    string
	logger *slog.Logger
	disk   *raftboltdb.BoltStore
	*raft.InmemStore
}

func openState(dir string, logger *slog.Logger) (*state, error) {
	s := &state{dir: dir, logger: logger, InmemStore: raft.NewInmemStore()}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, s.explain(err)
	}
	if err := s.guard(s.load); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *state) load() (err error) {
	path := filepath.Join(s.dir, databaseName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return err
		}
	}
	if s.disk, err = openStore(path); err != nil {
		return err
	}
	version, err := s.disk.Get([]byte(versionKey))
	if err != nil {
		return fmt.Errorf("read its format version: %w", err)
	}
	if string(version) != formatVersion {
		return fmt.Errorf("it has format version %q, and this build reads only %s", version, formatVersion)
	}
	// These are Raft's keys. One that was never saved reads as zero.
	for _, key := range []string{"CurrentTerm", "LastVoteTerm"} {
		term, _ := s.disk.GetUint64([]byte(key))
		err = errors.Join(err, s.InmemStore.SetUint64([]byte(key), max(term, firstTerm)))
	}
	candidate, _ := s.disk.Get([]byte("LastVoteCand"))
	return errors.Join(err, s.InmemStore.Set([]byte("LastVoteCand"), candidate))
}

func openStore(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: lockTimeout}})
}

// create builds the database under another name, so that a crash cannot leave one without a version.
func create(path string) error {
	temporary := path + ".new"
	if err := os.RemoveAll(temporary); err != nil {
		return err
	}
	store, err := openStore(temporary)
	if err != nil {
		return err
	}
	if err := errors.Join(store.Set([]byte(versionKey), []byte(formatVersion)), store.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// Set implements raft.StableStore.
func (s *state) Set(key, value []byte) error {
	s.warnUnsaved(s.disk.Set(key, value))
	return s.InmemStore.Set(key, value)
}

// SetUint64 implements raft.StableStore.
func (s *state) SetUint64(key []byte, value uint64) error {
	s.warnUnsaved(s.disk.SetUint64(key, value))
	return s.InmemStore.SetUint64(key, value)
}

func (s *state) warnUnsaved(err error) {
	if err != nil {
		s.logger.Warn("cannot save the Raft term or vote; going on without", "folder", s.dir, "error", err)
	}
}

const firstTerm = 1

// newLog starts a log with the members. Every node's first entry has the same index and term,
// so no leader replaces it, and each node keeps the members of its own pipeline file.
func newLog(names []string) (raft.LogStore, error) {
	var members raft.Configuration
	for _, name := range names {
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(name)})
	}
	log := raft.NewInmemStore()
	return log, log.StoreLog(&raft.Log{Index: 1, Term: firstTerm, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)})
}

// guard turns the panics and memory faults with which bbolt meets a damaged file into errors.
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

func (s *state) close() error {
	if s.disk == nil {
		return nil
	}
	return s.disk.Close()
}

// emptyMachine is the replicated state, of which an election needs none.
type emptyMachine struct{}

func (emptyMachine) Apply(*raft.Log) any                  { return nil }
func (emptyMachine) Snapshot() (raft.FSMSnapshot, error)  { return emptyMachine{}, nil }
func (emptyMachine) Restore(io.ReadCloser) error          { return nil }
func (emptyMachine) Persist(sink raft.SnapshotSink) error { return sink.Close() }
func (emptyMachine) Release()                             {}
