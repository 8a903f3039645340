package session

import (
	"slices"
	"strconv"
	"strings"
)

// Server is what a login tells of a server.
type Server struct {
	MariaDB bool
	// Version is the server's own text, such as "10.11.6-MariaDB-log".
	Version string
	// Address is host:port.
	Address string
	// ID is MySQL's server_uuid or MariaDB's server_id.
	ID string
}

func newServer(address, version string) Server {
	return Server{MariaDB: strings.Contains(version, "MariaDB"), Version: version, Address: address}
}

// AtLeast compares the version.
func (s Server) AtLeast(major, minor, patch int) bool {
	var numbers []int
	for field := range strings.FieldsFuncSeq(s.Version, func(r rune) bool { return r < '0' || r > '9' }) {
		number, _ := strconv.Atoi(field) // only digits
		numbers = append(numbers, number)
	}
	return slices.Compare(numbers, []int{major, minor, patch}) >= 0
}

// LogStatusStatement asks for the end of the binlog. MySQL 8.2 renamed it.
func (s Server) LogStatusStatement() string {
	if !s.MariaDB && s.AtLeast(8, 2, 0) {
		return "SHOW BINARY LOG STATUS"
	}
	return "SHOW MASTER STATUS"
}
