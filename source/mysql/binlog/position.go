package binlog

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// firstOffset is where a file's first event starts.
const firstOffset = 4

// place is an offset in one of the log's files.
type place struct {
	file   string
	number uint64 // the file's extension, which orders the files
	offset uint64
}

func newPlace(file string, offset uint64) (place, error) {
	dot := strings.LastIndexByte(file, '.')
	number, err := strconv.ParseUint(file[dot+1:], 10, 64)
	if dot < 0 || err != nil {
		return place{}, fmt.Errorf("the file name %q does not end in a number", file)
	}
	return place{file: file, number: number, offset: offset}, nil
}

func parsePlace(file, offset string) (place, error) {
	number, err := strconv.ParseUint(offset, 10, 64)
	if err != nil || number < firstOffset {
		return place{}, fmt.Errorf("%q is not an offset", offset)
	}
	return newPlace(file, number)
}

func (p place) after(other place) bool {
	return cmp.Or(cmp.Compare(p.number, other.number), cmp.Compare(p.offset, other.offset)) > 0
}

func (p place) baseName() string { return p.file[:strings.LastIndexByte(p.file, '.')] }

func (p place) String() string {
	return url.PathEscape(p.file) + ":" + strconv.FormatUint(p.offset, 10)
}

// point is a place between two transactions, with what it takes to read on from there.
type point struct {
	place
	// created is when the file was begun, in Unix seconds, or 0 if not known. It tells the
	// file from a namesake that follows a reset.
	created uint32
	// gtids is nil where GTIDs are off. It may lack the last few transactions before place.
	gtids gtidSet
}

func (p point) clone() point {
	if p.gtids != nil {
		p.gtids = p.gtids.clone()
	}
	return p
}

// position is a source.Position. It is never changed. Its text is
//
//	FILE:OFFSET[;created=SECONDS][;gtid=SET][;xa=FILE:OFFSET[;created=SECONDS][;gtid=SET]][;unlogged=SET][;server=ID]
type position struct {
	point
	// beforeXA precedes the oldest XA transaction that is prepared and has no verdict yet.
	// A new stream reads from there to hold its rows again.
	beforeXA *point
	// unlogged is what a MariaDB server had received as a replica and not logged when the reading
	// began. It is nil if the server logged all that it received.
	unlogged gtidSet
	// server is the one whose log has the place. Empty means the present one.
	server string
}

const (
	createdKey  = ";created="
	gtidKey     = ";gtid="
	xaKey       = ";xa="
	unloggedKey = ";unlogged="
	serverKey   = ";server="
)

func (p *position) String() string {
	text := p.text()
	if p.beforeXA != nil {
		text += xaKey + p.beforeXA.text()
	}
	if p.unlogged != nil {
		text += unloggedKey + p.unlogged.String()
	}
	if p.server != "" {
		text += serverKey + p.server
	}
	return text
}

func (p point) text() string {
	text := p.String()
	if p.created != 0 {
		text += createdKey + strconv.FormatUint(uint64(p.created), 10)
	}
	if p.gtids != nil {
		text += gtidKey + p.gtids.String()
	}
	return text
}

func (p *position) Covers(other source.Position) bool {
	theirs, ok := other.(*position)
	return ok && (p.server == theirs.server || p.server == "" || theirs.server == "") && !theirs.after(p.place)
}

func parsePosition(text string, mariaDB bool) (*position, error) {
	text, server, _ := strings.Cut(text, serverKey)
	text, unlogged, hasUnlogged := strings.Cut(text, unloggedKey)
	text, xaText, hasXA := strings.Cut(text, xaKey)
	end, err := parsePoint(text, mariaDB)
	if err != nil {
		return nil, err
	}
	p := &position{point: end, server: server}
	if hasUnlogged {
		if p.unlogged, err = parseMariaDBGTIDs(unlogged); err != nil {
			return nil, err
		}
	}
	if !hasXA {
		return p, nil
	}
	beforeXA, err := parsePoint(xaText, mariaDB)
	if err != nil {
		return nil, err
	}
	if !end.after(beforeXA.place) {
		return nil, errors.New("its XA part does not precede it")
	}
	p.beforeXA = &beforeXA
	return p, nil
}

func parsePoint(text string, mariaDB bool) (point, error) {
	text, gtids, hasGTIDs := strings.Cut(text, gtidKey)
	text, created, hasCreated := strings.Cut(text, createdKey)
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || strings.Contains(text, ";") {
		return point{}, errors.New("expected a form such as binlog.000012:3456")
	}
	file, err := url.PathUnescape(text[:colon])
	if err != nil {
		return point{}, err
	}
	var p point
	if p.place, err = parsePlace(file, text[colon+1:]); err != nil {
		return point{}, err
	}
	if hasCreated {
		seconds, err := strconv.ParseUint(created, 10, 32)
		if err != nil {
			return point{}, fmt.Errorf("%q is not a time in seconds", created)
		}
		p.created = uint32(seconds)
	}
	if hasGTIDs {
		p.gtids, err = parseGTIDs(gtids, mariaDB)
	}
	return p, err
}

func ownPosition(p source.Position) (*position, error) {
	own, ok := p.(*position)
	if !ok {
		return nil, fmt.Errorf("%v is not a binlog position", p)
	}
	return own, nil
}
