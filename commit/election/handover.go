package election

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// fitness is a node's answer to a leader that looks for a successor.
type fitness struct {
	Resting bool `json:"resting"`
	// LastIndex shows whether the others would vote for it.
	LastIndex uint64 `json:"lastIndex"`
}

func (n *Node) answer(ctx context.Context, purpose string) any {
	if purpose == purposeReport {
		return n.options.Report(ctx)
	}
	until := n.restUntil.Load()
	return fitness{Resting: until != nil && time.Now().Before(*until), LastIndex: n.raft.LastIndex()}
}

// Rest makes the node decline hand-overs for a while. It can still win an election.
func (n *Node) Rest(d time.Duration) { n.restUntil.Store(new(time.Now().Add(d))) }

// HandOver passes leadership to a node that answers and is not resting, and reports whether
// this one no longer leads. Nodes take turns in the order of their names, so that a series of
// hand-overs reaches all of them.
func (n *Node) HandOver(ctx context.Context) bool {
	if n.port == nil || !n.Leads() {
		return !n.Leads()
	}
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	peers, lastIndex := n.options.Peers, n.raft.LastIndex()
	others := peers.InTurn()[1:]
	answers := make([]chan fitness, len(others))
	for i, name := range others {
		answers[i] = make(chan fitness, 1)
		go func() {
			var answer fitness
			if peers.ask(ctx, name, purposeFitness, &answer) != nil {
				answer.Resting = true
			}
			answers[i] <- answer
		}()
	}
	// A node that has just started lacks the log, and may lose the election that it is told to call.
	var behind []string
	for i, name := range others {
		switch answer := <-answers[i]; {
		case answer.Resting:
		case answer.LastIndex < lastIndex:
			behind = append(behind, name)
		case n.transfer(name):
			return true
		}
	}
	return len(behind) > 0 && n.transfer(behind[0])
}

func (n *Node) transfer(to string) bool {
	err := n.raft.LeadershipTransferToServer(raft.ServerID(to), raft.ServerAddress(to)).Error()
	if err != nil {
		n.options.Logger.Warn("cannot hand over", "to", to, "error", err)
	}
	return !n.Leads()
}
