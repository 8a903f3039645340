package chunk

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// bound is a key in the server's text, or with no values none. It carries the order in which
// it is one, so that the ranges still fit together if the index is replaced during a copy.
type bound struct {
	orderings []ordering
	values    []string
}

const orderingFormat = "%d.%d.%d"

func (b bound) encode() source.Bound {
	parts := make([]string, len(b.values))
	for i, value := range b.values {
		o := b.orderings[i]
		parts[i] = fmt.Sprintf(orderingFormat+":%s", o.Class, o.Collation, o.Options, url.QueryEscape(value))
	}
	return source.Bound(strings.Join(parts, ","))
}

func parseBound(table *source.Table, text source.Bound) (bound, error) {
	var b bound
	if text == "" {
		return b, nil
	}
	for part := range strings.SplitSeq(string(text), ",") {
		var o ordering
		order, escaped, _ := strings.Cut(part, ":")
		_, orderErr := fmt.Sscanf(order, orderingFormat, &o.Class, &o.Collation, &o.Options)
		value, valueErr := url.QueryUnescape(escaped)
		if orderErr != nil || valueErr != nil || o.Class == 0 {
			return bound{}, foreignBoundError(table.ID)
		}
		b.orderings, b.values = append(b.orderings, o), append(b.values, value)
	}
	if len(b.values) != len(table.Key) || b.encode() != text {
		return bound{}, foreignBoundError(table.ID)
	}
	return b, nil
}

func foreignBoundError(id source.TableID) error {
	return fmt.Errorf("the stored progress of the copy of %s does not fit its key; resync the table", id)
}
