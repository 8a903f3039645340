// Command image writes the container image as an archive that docker load, podman load and
// crane push accept. It is a module of its own, so that the product does not depend on its libraries.
//
// Invariants:
//   - The image has the files and settings of the Dockerfile's.
//   - The same inputs give the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const nonRoot = 65532

// An entry is a copy of the file at source, or a folder if its path ends in a slash.
type entry struct {
	path, source string
	mode         int64
	owner        int
}

func main() {
	binary := flag.String("binary", "", "the static Linux binary")
	arch := flag.String("arch", "", "the binary's architecture, as in GOARCH")
	certificates := flag.String("certificates", "", "a PEM file of the CAs to trust")
	version := flag.String("version", "", "the image's tag")
	output := flag.String("o", "", "the archive to write")
	flag.Parse()
	err := writeImage(*output, *version, *arch, []entry{
		{path: "etc/", mode: 0o755},
		{path: "etc/ssl/", mode: 0o755},
		{path: "etc/ssl/certs/", mode: 0o755},
		{path: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, source: *certificates},
		{path: "tmp/", mode: 0o1777},
		{path: "usr/", mode: 0o755},
		{path: "usr/local/", mode: 0o755},
		{path: "usr/local/bin/", mode: 0o755},
		{path: "usr/local/bin/cdc-sinkd", mode: 0o755, source: *binary},
		{path: "var/", mode: 0o755},
		{path: "var/lib/", mode: 0o755},
		{path: "var/lib/cdc-sinkd/", mode: 0o755, owner: nonRoot},
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func writeImage(output, version, arch string, entries []entry) error {
	tag, err := name.NewTag("cdc-sinkd:" + version)
	if err != nil {
		return err
	}
	files, err := pack(entries)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil },
		tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Env:        []string{"PATH=/usr/local/bin"},
			User:       fmt.Sprintf("%d:%[1]d", nonRoot),
			WorkingDir: "/var/lib/cdc-sinkd",
			Entrypoint: []string{"/usr/local/bin/cdc-sinkd"},
		},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(output, tag, image)
}

func pack(entries []entry) ([]byte, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: e.path, Mode: e.mode, Uid: e.owner, Gid: e.owner}
		var content []byte
		if !strings.HasSuffix(e.path, "/") {
			var err error
			if content, err = os.ReadFile(e.source); err != nil {
				return nil, fmt.Errorf("fill /%s: %w", e.path, err)
			}
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
