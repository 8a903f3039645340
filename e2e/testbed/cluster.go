package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Cluster is three nodes that share one pipeline file, which tells them apart by their environment.
type Cluster struct {
	Nodes []*Node
}

// A Node is a member of a Cluster. Its Pipeline runs verbs as that node.
type Node struct {
	*Pipeline
	Name string
	// Listen is the address of its cluster port.
	Listen string
	HTTP   string
	// Daemon is nil until the first Up.
	Daemon *Command
	// up says that the daemon should be running, and frozen that it has had SIGSTOP.
	up, frozen bool
}

// NewCluster rewrites the pipeline's file, and gives the pipeline the first node's environment.
// It starts nothing.
func NewCluster(p *Pipeline) (*Cluster, error) {
	c := &Cluster{}
	var peers []string
	for _, name := range []string{"a", "b", "c"} {
		own := *p
		own.Env, own.StateDir = slices.Clone(p.Env), filepath.Join(p.Dir, "state-"+name)
		listen, listenErr := steadyAddress()
		web, webErr := steadyAddress()
		if err := errors.Join(listenErr, webErr); err != nil {
			return nil, err
		}
		c.Nodes = append(c.Nodes, &Node{Pipeline: &own, Name: name, Listen: listen, HTTP: web})
		peers = append(peers, fmt.Sprintf(`%s: "${env:PEER_%[1]s}"`, name))
	}
	for _, n := range c.Nodes {
		n.Env = append(n.Env, "NODE="+n.Name, "LISTEN="+n.Listen, "HTTP="+n.HTTP, "STATE="+n.StateDir, "SOURCE_PORT="+p.settings["source/port"])
		for _, other := range c.Nodes {
			n.Route(other, other.Listen)
		}
	}
	p.Env = slices.Clone(c.Nodes[0].Env)
	return c, p.Configure(Settings{
		"source/port": "${env:SOURCE_PORT}", "daemon/state.dir": "${env:STATE}", "daemon/http.listen": "${env:HTTP}",
		"daemon/cluster": `{node: "${env:NODE}", listen: "${env:LISTEN}", secret: ` + Password + ", peers: {" + strings.Join(peers, ", ") + "}}",
	})
}

// Route makes the node's later runs reach another at an address, such as a proxy's.
func (n *Node) Route(to *Node, address string) { n.Env = append(n.Env, "PEER_"+to.Name+"="+address) }

// RouteSource is Route for the source.
func (n *Node) RouteSource(port int) { n.Env = append(n.Env, fmt.Sprint("SOURCE_PORT=", port)) }

// Up starts the node's daemon.
func (n *Node) Up() (err error) {
	n.Daemon, err = n.Start("run", n.File)
	n.up, n.frozen = err == nil, false
	return err
}

// Kill ends the daemon with SIGKILL. It is an error if that had ended by itself.
func (n *Node) Kill() error {
	err := n.checkAlive()
	if n.up {
		n.Daemon.Kill()
	}
	n.up = false
	return err
}

// Terminate stops the daemon gracefully.
func (n *Node) Terminate() error {
	n.up = false
	return n.Daemon.Terminate()
}

// Freeze sends SIGSTOP.
func (n *Node) Freeze() error {
	n.frozen = true
	return n.Daemon.Signal(syscall.SIGSTOP)
}

// Thaw sends SIGCONT.
func (n *Node) Thaw() error {
	n.frozen = false
	return n.Daemon.Signal(syscall.SIGCONT)
}

func (n *Node) checkAlive() error {
	if !n.up || n.Daemon.Running() {
		return nil
	}
	result, _ := n.Daemon.Result() // it has ended, so this cannot time out
	return fmt.Errorf("node %s ended by itself: %s", n.Name, result)
}

// Metrics is the node's metrics page.
func (n *Node) Metrics() Metrics { return Metrics("http://" + n.HTTP + "/metrics") }

// LiveStatus is a Status with what only a running daemon knows.
type LiveStatus struct {
	Status
	LagSeconds *float64 `json:"lag_seconds"`
	Problem    string   `json:"problem"`
	Cluster    struct {
		Node, Leader string
		Members      []struct{ Node, Address string }
	} `json:"cluster"`
}

// LiveStatus asks the status verb.
func (p *Pipeline) LiveStatus() (status LiveStatus, err error) {
	output, err := p.Output("status", p.File, "--json")
	if err == nil {
		err = json.Unmarshal(output, &status)
	}
	return status, err
}

// Get fetches a route of the node, and decodes its JSON unless into is nil.
func (n *Node) Get(route string, into any) error {
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get("http://" + n.HTTP + route)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("node %s answered %s with %s", n.Name, route, response.Status)
	}
	if into == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// Leader waits until exactly one node says that it leads, not counting those passed over.
func (c *Cluster) Leader(passOver ...*Node) (leader *Node, err error) {
	err = c.Await(func() error {
		var leaders []*Node
		for _, n := range c.Nodes {
			if !n.up || n.frozen || slices.Contains(passOver, n) {
				continue
			}
			leads, err := n.Metrics().Sum("cdc_sinkd_raft_leader")
			if err != nil {
				return err
			}
			if leads == 1 {
				leaders = append(leaders, n)
			}
		}
		if len(leaders) != 1 {
			return fmt.Errorf("%d nodes lead", len(leaders))
		}
		leader = leaders[0]
		return nil
	})
	return leader, err
}

// Await polls until check returns nil. It gives up if a node ends by itself or the timeout
// passes, and then kills the nodes and reports their logs.
func (c *Cluster) Await(check func() error) error {
	for deadline := time.Now().Add(commandTimeout); ; time.Sleep(20 * time.Millisecond) {
		var ended error
		for _, n := range c.Nodes {
			ended = errors.Join(ended, n.checkAlive())
		}
		err := check()
		if err == nil && ended == nil {
			return nil
		}
		if ended != nil || time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting: %w\n%s", errors.Join(err, ended), c.Close())
		}
	}
}

// Close kills the nodes, and returns the ends of their logs.
func (c *Cluster) Close() (logs string) {
	for _, n := range c.Nodes {
		if _ = n.Kill(); n.Daemon != nil { // how it ended is in the log
			result, _ := n.Daemon.Result()
			logs += fmt.Sprintf("node %s: %s\n", n.Name, result)
		}
	}
	return logs
}
