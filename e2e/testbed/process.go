package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// A Process is a child that, on Linux, does not outlive this program even if it crashes.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// running is the set of every *Process that has not ended.
var running sync.Map

// StartProcess starts cmd.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	dieWithParent(cmd)
	started := make(chan error)
	go func() {
		// The kernel watches the thread that forked, so that thread has to last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			running.Store(p, nil)
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
			running.Delete(p)
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Wait returns how the process ended. One that outlasts the timeout is killed, which is an error.
func (p *Process) Wait(timeout time.Duration) (*os.ProcessState, error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState, nil
	case <-time.After(timeout):
		p.Kill()
		return p.cmd.ProcessState, fmt.Errorf("%s still ran after %s", p.cmd, timeout)
	}
}

// Signal sends a signal, such as SIGHUP, and does not wait.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stop sends a signal and waits as Wait does.
func (p *Process) Stop(signal os.Signal, timeout time.Duration) (*os.ProcessState, error) {
	if err := p.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return nil, err
	}
	return p.Wait(timeout)
}

// Kill sends SIGKILL, unless the process has ended, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

func killAll() {
	for p := range running.Range {
		p.(*Process).Kill()
	}
}
