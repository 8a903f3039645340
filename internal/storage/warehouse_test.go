package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpenWarehouse(t *testing.T) {
	relative, err := filepath.Abs("w")
	must(t, err)
	for location, want := range map[string]string{
		"./w": relative, "/a/b/": "/a/b", "file:/a": "/a", "file:///a b": "/a b", "FILE://localhost/a": "/a",
	} {
		if store, err := OpenWarehouse(location); err != nil || store.Root() != want {
			t.Errorf("OpenWarehouse(%q) = %v, %v; want root %s", location, store, err, want)
		}
	}
	for location, want := range map[string]string{"": "empty", "s3://b/w": "s3://", "hdfs:///w": "hdfs://", "file://data/w": "three slashes"} {
		if _, err := OpenWarehouse(location); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("OpenWarehouse(%q): error = %v; want one with %q", location, err, want)
		}
	}
}

func TestCheckWritable(t *testing.T) {
	parent := t.TempDir()
	must(t, NewLocal(filepath.Join(parent, "a", "b")).CheckWritable())
	if entries, err := os.ReadDir(parent); err != nil || len(entries) > 0 {
		t.Fatalf("the check left %v, %v", entries, err)
	}
	must(t, os.WriteFile(filepath.Join(parent, "file"), nil, 0o600))
	if err := NewLocal(filepath.Join(parent, "file", "a", "b")).CheckWritable(); err == nil || !strings.Contains(err.Error(), "not a folder") {
		t.Errorf("below a file: error = %v", err)
	}
	if os.Geteuid() != 0 {
		must(t, os.Mkdir(filepath.Join(parent, "closed"), 0o500))
		wantError(t, NewLocal(filepath.Join(parent, "closed", "a")).CheckWritable(), os.ErrPermission, "closed")
	}
}

func TestLock(t *testing.T) {
	root := t.TempDir()
	release, err := NewLocal(root).Lock("a/lock")
	must(t, err)
	_, err = NewLocal(root).Lock("a/lock")
	wantError(t, err, ErrLocked, "a/lock")
	release()
	release, err = NewLocal(root).Lock("a/lock")
	must(t, err)
	release()
}
