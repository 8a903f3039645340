package testbed

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// ErrNoDisk says that this machine does not let a user mount a tmpfs in a namespace of their own.
var ErrNoDisk = errors.New("a disk that fills up needs `unshare --user --map-root-user --mount`")

const diskBytes = 2 << 30 // a limit; only what is written takes memory

// A Disk is a small filesystem that can be made full. It is a tmpfs in the namespace of a child
// process, and is reached through that process's working folder.
type Disk struct {
	Dir     string
	holder  *Process
	sizes   io.Writer
	answers *bufio.Scanner
}

// MountDisk uses an empty folder as the mount point. The caller closes the disk.
func MountDisk(mountPoint string) (*Disk, error) {
	const script = `mount -t tmpfs disk "$0" && cd "$0" && while read -r size; do mount -o "remount,size=$size" "$0"; echo $?; done`
	cmd := exec.Command("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, mountPoint)
	sizes, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	holder, err := StartProcess(cmd)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoDisk, err)
	}
	d := &Disk{Dir: fmt.Sprintf("/proc/%d/cwd", cmd.Process.Pid), holder: holder, sizes: sizes, answers: bufio.NewScanner(answers)}
	if err := d.Free(); err != nil {
		d.Close()
		return nil, fmt.Errorf("%w: %w", ErrNoDisk, err)
	}
	return d, nil
}

func (d *Disk) resize(bytes int64) error {
	if _, err := fmt.Fprintln(d.sizes, bytes); err != nil {
		return err
	}
	if !d.answers.Scan() || d.answers.Text() != "0" {
		return fmt.Errorf("cannot mount a tmpfs of %d bytes", bytes)
	}
	return nil
}

// Used is how many bytes its files take.
func (d *Disk) Used() (int64, error) {
	var usage syscall.Statfs_t
	err := syscall.Statfs(d.Dir, &usage)
	return int64(usage.Blocks-usage.Bfree) * int64(usage.Bsize), err //nolint:unconvert // Bsize's type varies
}

func (d *Disk) ballast() string { return filepath.Join(d.Dir, "ballast") }

// Fill leaves about so many bytes free, until Free.
func (d *Disk) Fill(leave int64) error {
	// A tmpfs cannot shrink below what is in use, which may be growing.
	const slack = 16 << 20
	used, err := d.Used()
	if err != nil {
		return err
	}
	if err := d.resize(used + leave + slack); err != nil {
		return err
	}
	if err := os.WriteFile(d.ballast(), make([]byte, slack), 0o600); !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	return nil
}

// Free makes room again.
func (d *Disk) Free() error {
	if err := d.resize(diskBytes); err != nil {
		return err
	}
	return os.RemoveAll(d.ballast())
}

// Close discards the disk and its files.
func (d *Disk) Close() { d.holder.Kill() }
