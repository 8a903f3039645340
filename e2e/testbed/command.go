package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// The binary's exit codes.
const (
	ExitDone       = 0
	ExitFailed     = 1
	ExitUsage      = 2
	ExitTableFault = 3 // finished, but a table is parked or differs
)

const commandTimeout = 3 * time.Minute

// A Command is a running verb of the binary.
type Command struct {
	*Process
	stdout, stderr bytes.Buffer // to be read only once the process has ended
	peakRSS        func() int64
}

// A Result is how a verb ended.
type Result struct {
	Args           []string
	ExitCode       int // -1 if a signal ended it
	Stdout, Stderr []byte
	CPU            time.Duration
	PeakRSS        int64 // bytes; 0 where it cannot be measured
}

// String is for failure messages.
func (r Result) String() string {
	return fmt.Sprintf("cdc-sinkd %s exited with %d\n%s", strings.Join(r.Args, " "), r.ExitCode,
		strings.TrimSpace(lastLines(string(r.Stdout))+"\n"+lastLines(string(r.Stderr))))
}

// Start starts the binary in the pipeline's folder. The caller waits for it, terminates it or kills it.
func (p *Pipeline) Start(args ...string) (*Command, error) {
	c := &Command{}
	cmd := exec.Command(p.Binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, append(os.Environ(), p.Env...), &c.stdout, &c.stderr
	var err error
	if c.Process, err = StartProcess(cmd); err != nil {
		return nil, err
	}
	c.peakRSS = c.watchRSS()
	return c, nil
}

// Run runs the binary to its end. It is an error if that does not come, but no exit code is.
func (p *Pipeline) Run(args ...string) (Result, error) {
	c, err := p.Start(args...)
	if err != nil {
		return Result{}, err
	}
	return c.Result()
}

// Output returns what the binary prints, and an error unless it exits with 0.
func (p *Pipeline) Output(args ...string) ([]byte, error) {
	result, err := p.Run(args...)
	if err == nil && result.ExitCode != ExitDone {
		err = fmt.Errorf("%s", result)
	}
	return result.Stdout, err
}

// CatchUp runs the daemon until it has published everything that the source has committed.
func (p *Pipeline) CatchUp() error {
	_, err := p.Output("run", p.File, "--until-caught-up")
	return err
}

// Result waits for the command to end.
func (c *Command) Result() (Result, error) {
	state, err := c.Wait(commandTimeout)
	result := Result{
		Args: c.cmd.Args[1:], ExitCode: state.ExitCode(), Stdout: c.stdout.Bytes(), Stderr: c.stderr.Bytes(),
		CPU: state.UserTime() + state.SystemTime(), PeakRSS: c.peakRSS(),
	}
	if err != nil {
		return result, fmt.Errorf("%w: %s", err, result)
	}
	return result, nil
}

// Terminate sends SIGTERM, and returns an error unless the command then exits with 0.
func (c *Command) Terminate() error {
	_, _ = c.Stop(syscall.SIGTERM, commandTimeout) // whatever goes wrong shows in the exit code
	result, err := c.Result()
	if err == nil && result.ExitCode != ExitDone {
		err = fmt.Errorf("after SIGTERM, %s", result)
	}
	return err
}

// Await polls until check returns nil. It gives up if the command ends or the timeout passes,
// and then reports check's last error with the command's log.
func (c *Command) Await(check func() error) error {
	start := time.Now()
	for {
		err := check()
		if err == nil {
			return nil
		}
		if !c.Running() || time.Since(start) > commandTimeout {
			c.Kill()
			result, _ := c.Result() // it has ended, so this cannot time out
			return fmt.Errorf("gave up waiting: %w\n%s", err, result)
		}
		// Most checks start a process, so a long wait asks less often.
		time.Sleep(min(30*time.Millisecond+time.Since(start)/8, 250*time.Millisecond))
	}
}
