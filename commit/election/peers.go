package election

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

// A connection starts, inside TLS if that is on, with a greeting and the answer to it: a refusal,
// or an empty text. Then comes Raft's own protocol, or one reply. Each of these messages is
// JSON, after its length in four big-endian bytes.
const (
	protocolVersion = 1

	purposeRaft    = "raft"
	purposeFitness = "fitness"
	purposeReport  = "report"

	maxGreetingBytes = 4 << 10
	maxReplyBytes    = 64 << 20
	// callTimeout bounds a dial, a greeting, and one call.
	callTimeout = 2 * time.Second
)

// greeting names the node that is meant, since an address can pass to another node or pipeline.
type greeting struct {
	Version  int    `json:"version"`
	Pipeline string `json:"pipeline"`
	To       string `json:"to"`
	Purpose  string `json:"purpose"`
}

// Peers reaches the nodes of one pipeline's cluster. It is safe for concurrent use.
type Peers struct {
	pipeline string
	cluster  *config.Cluster
	// credentials is nil without TLS.
	credentials credentials
}

// NewPeers opens no connection.
func NewPeers(pipeline string, cluster *config.Cluster) (*Peers, error) {
	credentials, err := newCredentials(pipeline, cluster)
	return &Peers{pipeline: pipeline, cluster: cluster, credentials: credentials}, err
}

// InTurn lists the nodes in the circular order of their names, from this one on.
func (p *Peers) InTurn() []string {
	names := p.cluster.Names()
	own := slices.Index(names, p.cluster.Node)
	return slices.Concat(names[own:], names[:own])
}

// Report decodes what a node's Options.Report returns.
func (p *Peers) Report(ctx context.Context, node string, into any) error {
	return p.ask(ctx, node, purposeReport, into)
}

func (p *Peers) ask(ctx context.Context, node, purpose string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := p.dial(ctx, node, purpose)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	return receive(conn, maxReplyBytes, into)
}

func (p *Peers) dial(ctx context.Context, node, purpose string) (net.Conn, error) {
	address, isMember := p.cluster.Peers[node]
	if !isMember {
		return nil, fmt.Errorf("the node %q is not in daemon.cluster.peers", node)
	}
	raw, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { hangUp(raw) })
	conn, err := p.greet(raw, node, purpose)
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		hangUp(raw)
		return nil, err
	}
	return conn, nil
}

func (p *Peers) greet(conn net.Conn, node, purpose string) (net.Conn, error) {
	if p.credentials != nil {
		settings, err := p.credentials([]string{node})
		if err != nil {
			return nil, err
		}
		conn = tls.Client(conn, settings)
	}
	var refusal string
	err := send(conn, greeting{Version: protocolVersion, Pipeline: p.pipeline, To: node, Purpose: purpose})
	if err == nil {
		err = receive(conn, maxGreetingBytes, &refusal)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; if that lasts, check that all nodes have the same secret or CA", err)
	case refusal != "":
		return nil, errors.New(refusal)
	}
	return conn, nil
}

// admit is the other side of greet.
func (p *Peers) admit(conn net.Conn) (_ net.Conn, purpose string, err error) {
	if p.credentials != nil {
		settings, err := p.credentials(p.cluster.Names())
		if err != nil {
			return nil, "", err
		}
		conn = tls.Server(conn, settings)
	}
	var g greeting
	if err := receive(conn, maxGreetingBytes, &g); err != nil {
		return nil, "", err
	}
	var refusal string
	switch {
	case g.Version != protocolVersion || !slices.Contains([]string{purposeRaft, purposeFitness, purposeReport}, g.Purpose):
		refusal = fmt.Sprintf("it speaks version %d of the cluster's protocol; run the same release on all nodes", protocolVersion)
	case g.Pipeline != p.pipeline || g.To != p.cluster.Node:
		refusal = fmt.Sprintf("that address has the node %q of the pipeline %q; correct daemon.cluster.peers", p.cluster.Node, p.pipeline)
	}
	if err = send(conn, refusal); refusal != "" {
		err = errors.New(refusal)
	}
	return conn, g.Purpose, err
}

func send(conn net.Conn, message any) error {
	body, err := json.Marshal(message)
	if err == nil {
		_, err = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
	return err
}

func receive(conn net.Conn, maxBytes uint32, into any) error {
	var length uint32
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return err
	}
	if length > maxBytes {
		return errors.New("the other side does not speak the cluster's protocol")
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// hangUp skips TLS's farewell, which would wait for a node that does not read.
func hangUp(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	_ = conn.Close() // nothing is left to send
}
