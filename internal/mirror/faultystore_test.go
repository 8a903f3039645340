package mirror_test

import (
	"context"
	"errors"

	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// faultyStore asks refuse before every change.
type faultyStore struct {
	storage.Store
	refuse func(path string) bool
}

var errRefused = errors.New("refused by the test")

func (s faultyStore) Create(ctx context.Context, path string) (storage.Writer, error) {
	if s.refuse(path) {
		return nil, errRefused
	}
	return s.Store.Create(ctx, path)
}

func (s faultyStore) Put(ctx context.Context, path string, content []byte) error {
	if s.refuse(path) {
		return errRefused
	}
	return s.Store.Put(ctx, path, content)
}

func (s faultyStore) PutIfAbsent(ctx context.Context, path string, content []byte) error {
	if s.refuse(path) {
		return errRefused
	}
	return s.Store.PutIfAbsent(ctx, path, content)
}

func (s faultyStore) Delete(ctx context.Context, path string) error {
	if s.refuse(path) {
		return errRefused
	}
	return s.Store.Delete(ctx, path)
}

func (s faultyStore) PutHint(ctx context.Context, path string, content []byte) error {
	return s.Put(ctx, path, content)
}

func (s faultyStore) CreateAll(ctx context.Context, files []storage.File) error {
	for _, file := range files {
		if err := s.Put(ctx, file.Path, file.Content); err != nil {
			return err
		}
	}
	return nil
}
