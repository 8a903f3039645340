package ddl

func (p *parser) alter() Statement {
	if p.at(notTables...) || p.at("DATABASE", "SCHEMA") {
		return harmless
	}
	statement := Statement{Kind: Harmless, Label: "ALTER TABLE"}
	for p.at("ONLINE", "OFFLINE", "IGNORE") {
		if p.at("IGNORE") { // it deletes the rows that do not fit
			statement.Kind = Change
		}
		p.advance()
	}
	p.expect("TABLE")
	p.skipIfExists()
	statement.Tables = p.table()
	p.skipWait()
	for more := true; more; more = p.accept(",") {
		if !p.indexClause(&statement) {
			statement.Kind = Change
		}
		p.restOfClause(&statement)
	}
	switch {
	case statement.Kind == Change:
		return change(statement.Label, statement.Tables)
	case len(statement.Indexes) > 0:
		statement.Kind = DropIndex
		return statement
	default:
		return harmless
	}
}

// indexClause reads the start of a clause, and reports whether the clause at most adds a
// plain index or takes an index's name away.
func (p *parser) indexClause(statement *Statement) bool {
	switch {
	case p.accept("ALGORITHM", "LOCK"):
		return true
	case p.accept("ENABLE", "DISABLE"):
		return p.accept("KEYS")
	case p.accept("ADD"):
		return p.accept("INDEX", "KEY", "FULLTEXT", "SPATIAL")
	case p.accept("ALTER"):
		return p.accept("INDEX", "KEY")
	case p.accept("DROP"):
		return p.lostIndexName(statement)
	case p.accept("RENAME"):
		if p.lostIndexName(statement) {
			return true
		}
		if !p.at("COLUMN") {
			p.accept("TO", "AS", "=")
			statement.Tables = append(statement.Tables, p.table()...)
		}
	}
	return false
}

func (p *parser) lostIndexName(statement *Statement) bool {
	if !p.accept("INDEX", "KEY") {
		return false
	}
	p.skipIfExists()
	statement.Indexes = append(statement.Indexes, p.readings(p.name())...)
	return true
}

// restOfClause looks for partitioning, which may follow with no comma, and for the other
// table of EXCHANGE PARTITION, CONVERT PARTITION and CONVERT TABLE.
func (p *parser) restOfClause(statement *Statement) {
	for !p.atEnd() && (p.depth > 0 || !p.at(",")) {
		switch {
		case p.accept("PARTITION"):
			statement.Kind = Change
		case p.accept("TABLE"):
			statement.Tables = append(statement.Tables, p.table()...)
		default:
			p.advance()
		}
	}
}
