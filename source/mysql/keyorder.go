package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

// maxListedValues bounds the list of numbers that stands for a range of an ENUM or a SET.
const maxListedValues = 4096

// textParameter keeps MySQL from converting a parameter to the type around it, in which it
// cuts an unsigned number down to the largest signed one.
const textParameter = "CONCAT(?)"

// A bound is the text of each key part, between commas, in parentheses.
var boundPattern = regexp.MustCompile(`^\(([-+.:, 0-9A-Za-z]*)\)$`)

// keyOrder is the order in which a table is cut into chunks: the leading parts of an index,
// as far as the server finds ranges of them quickly and exactly. All comparing is left to
// the server. With no parts, the table is one chunk.
type keyOrder struct {
	table source.TableID
	index string
	parts []keyPart
}

type keyPart struct {
	codec.IndexPart
	column codec.Column
	name   string // quoted
	// toText and fromText are SQL with a ? for their argument. They give a value as ASCII, and back.
	toText, fromText string
	// listed is the count of possible values, if the optimizer needs a list for a range.
	listed int
}

func newKeyOrder(table *source.Table, definition *codec.Definition) keyOrder {
	order := keyOrder{table: table.ID}
	index := definition.Index()
	if index == nil {
		return order
	}
	order.index = index.Name
	for _, indexPart := range index.Parts {
		part := keyPart{IndexPart: indexPart, column: definition.Columns()[indexPart.Column], name: quoteName(table.Fields[indexPart.Column].Name)}
		if !part.chooseForm() {
			break
		}
		order.parts = append(order.parts, part)
	}
	return order
}

// chooseForm reports whether the part can bound a chunk.
func (p *keyPart) chooseForm() bool {
	column := &p.column
	p.toText = "CAST(? AS CHAR)"
	switch column.Kind {
	case codec.Integer:
		if p.fromText = "CAST(? AS SIGNED)"; column.Unsigned {
			p.fromText = "CAST(? AS UNSIGNED)"
		}
	case codec.Year, codec.Bit, codec.Enum, codec.Set:
		p.toText, p.fromText = "CAST(? AS UNSIGNED)", "CAST(? AS UNSIGNED)"
		switch column.Kind {
		case codec.Enum:
			p.listed = len(column.Labels) + 1
		case codec.Set:
			p.listed = 1 << min(len(column.Labels), 30)
		}
	case codec.Float, codec.Double: // the sum is a DOUBLE, which prints every bit
		p.toText, p.fromText = "CAST(? + 0e0 AS CHAR)", "(? + 0e0)"
	case codec.Decimal:
		p.fromText = fmt.Sprintf("CAST(? AS DECIMAL(%d, %d))", column.Size, column.Scale)
	case codec.Date:
		p.fromText = "CAST(? AS DATE)"
	case codec.DateTime, codec.Timestamp:
		p.fromText = fmt.Sprintf("CAST(? AS DATETIME(%d))", column.Scale)
	case codec.Time:
		p.fromText = fmt.Sprintf("CAST(? AS TIME(%d))", column.Scale)
	case codec.UUID, codec.Inet4, codec.Inet6:
		p.fromText = "?"
	case codec.Char, codec.Varchar, codec.Blob:
		if p.toText, p.fromText = "HEX(?)", "UNHEX(?)"; column.Charset != codec.BinaryCharset {
			p.fromText = fmt.Sprintf("CONVERT(UNHEX(?) USING %s) COLLATE %s", quoteName(column.Charset), quoteName(column.Collation))
		}
		// MariaDB pads a CHAR in an index but not in a comparison, so under NO PAD the two disagree.
		if column.Kind == codec.Char && strings.Contains(column.Collation, "_nopad_") {
			return false
		}
		return !p.Prefix || sortsByCharacter(column.Collation)
	default:
		return false
	}
	return p.listed <= maxListedValues
}

// sortsByCharacter reports whether prefixes sort as whole values do. Where ß equals ss they
// do not, and the server misses rows when it reads a range from a prefix index.
func sortsByCharacter(collation string) bool {
	return collation == codec.BinaryCharset || collation == "latin1_swedish_ci" ||
		strings.HasSuffix(collation, "_bin") || strings.HasSuffix(collation, "_general_ci")
}

func apply(form, argument string) string { return strings.Replace(form, "?", argument, 1) }

func encodeBound(values []string) source.Bound {
	return source.Bound("(" + strings.Join(values, ",") + ")")
}

func (o keyOrder) decodeBound(bound source.Bound) ([]string, error) {
	if match := boundPattern.FindStringSubmatch(string(bound)); match != nil {
		if values := strings.Split(match[1], ","); len(values) == len(o.parts) {
			return values, nil
		}
	}
	return nil, o.boundError()
}

func (o keyOrder) boundError() error {
	return fmt.Errorf("a stored chunk bound does not fit the key of %s; the table must be copied again", o.table)
}

// clause is SQL with its parameters.
type clause struct {
	sql        string
	parameters []string
}

// from returns the FROM and WHERE of a range. It spells out the comparison part by part, since
// the servers do not use an index for one of whole rows, nor could that follow mixed directions.
func (o keyOrder) from(keys source.Range) (clause, error) {
	c := clause{sql: " FROM " + quoteTable(o.table) + o.indexHint() + " WHERE TRUE"}
	if err := o.restrict(&c, keys.After, true); err != nil {
		return clause{}, err
	}
	if err := o.restrict(&c, keys.Through, false); err != nil {
		return clause{}, err
	}
	return c, nil
}

func (o keyOrder) indexHint() string {
	switch {
	case len(o.parts) == 0:
		return ""
	case slices.ContainsFunc(o.parts, func(p keyPart) bool { return p.listed > 0 }):
		// Under FORCE, MySQL prices a list by statistics alone, and scans it all if they are stale.
		return " USE INDEX (" + quoteName(o.index) + ")"
	default:
		return " FORCE INDEX (" + quoteName(o.index) + ")"
	}
}

// restrict adds that keys come after the bound, or that they do not.
func (o keyOrder) restrict(c *clause, bound source.Bound, after bool) error {
	if bound == "" {
		return nil
	}
	values, err := o.decodeBound(bound)
	if err != nil {
		return err
	}
	var alternatives []string
	for deciding := range o.parts {
		var terms []string
		for i, part := range o.parts[:deciding+1] {
			orEqual := !after && i == len(o.parts)-1
			relation := relation{equal: true}
			if i == deciding {
				relation.below, relation.equal, relation.above = after == part.Descending, orEqual, after != part.Descending
			}
			if part.listed == 0 {
				terms = append(terms, part.name+relation.operator()+apply(part.fromText, textParameter))
				c.parameters = append(c.parameters, values[i])
				continue
			}
			number, err := strconv.Atoi(values[i])
			if err != nil {
				return o.boundError()
			}
			terms = append(terms, part.among(relation, number))
		}
		alternatives = append(alternatives, strings.Join(terms, " AND "))
	}
	c.sql += " AND (" + strings.Join(alternatives, " OR ") + ")"
	return nil
}

// relation says which outcomes of a comparison pass.
type relation struct{ below, equal, above bool }

func (r relation) operator() (operator string) {
	if r.below {
		operator = "<"
	} else if r.above {
		operator = ">"
	}
	if r.equal {
		operator += "="
	}
	return " " + operator + " "
}

func (p keyPart) among(r relation, bound int) string {
	var numbers []string
	for number := range p.listed {
		if r.below && number < bound || r.equal && number == bound || r.above && number > bound {
			numbers = append(numbers, strconv.Itoa(number))
		}
	}
	if len(numbers) == 0 {
		return "FALSE"
	}
	return p.name + " IN (" + strings.Join(numbers, ", ") + ")"
}

// inIndexOrder ends a WHERE so that rows come in the index's order, which only the size of
// chunks depends on. The server would sort for an ORDER BY of a prefix, or of an ENUM that is
// down to one value, but it reads any range of an index in order.
func (o keyOrder) inIndexOrder() string {
	var terms []string
	for _, part := range o.parts {
		if part.Prefix || part.listed > 0 {
			break
		}
		if part.Descending {
			terms = append(terms, part.name+" DESC")
		} else {
			terms = append(terms, part.name)
		}
	}
	switch first := o.parts[0]; {
	case first.Prefix:
		return " AND " + first.name + " >= ''"
	case first.listed > 0:
		return " AND " + first.among(relation{equal: true, above: true}, 0)
	default:
		return " ORDER BY " + strings.Join(terms, ", ")
	}
}
