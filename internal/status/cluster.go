package status

// Cluster is the daemons of a pipeline, as one of them sees them.
type Cluster struct {
	// Node is the daemon that answers.
	Node string `json:"node"`
	// Leader is empty during an election.
	Leader  string   `json:"leader"`
	Members []Member `json:"members"`
}

// Member is one daemon of a cluster.
type Member struct {
	Node    string `json:"node"`
	Address string `json:"address"`
}
