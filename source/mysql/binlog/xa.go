package binlog

import (
	"slices"

	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/ddl"
)

// preparedXA is a transaction whose rows are logged and whose verdict is not.
type preparedXA struct {
	transaction
	id     ddl.XID
	before point
}

// preparedSet is in log order. It is as large as the server's own list of prepared transactions.
type preparedSet struct {
	waiting []*preparedXA
	// freeBytes is how much more of their rows may be in memory.
	freeBytes int
}

// add takes the content of open.
func (s *preparedSet) add(id ddl.XID, before point, open *transaction) error {
	rows, err := open.rows.detach(s.freeBytes)
	if err != nil {
		return err
	}
	s.freeBytes -= len(rows.memory)
	s.waiting = append(s.waiting, &preparedXA{id: id, before: before, transaction: transaction{
		rows: rows, tables: slices.Clone(open.tables), effects: slices.Clone(open.effects),
	}})
	open.reset()
	return nil
}

func (s *preparedSet) find(id ddl.XID) *preparedXA {
	for _, prepared := range s.waiting {
		if prepared.id == id {
			return prepared
		}
	}
	return nil
}

func (s *preparedSet) remove(prepared *preparedXA) {
	s.freeBytes += len(prepared.rows.memory)
	prepared.reset()
	s.waiting = slices.DeleteFunc(s.waiting, func(other *preparedXA) bool { return other == prepared })
}

func (s *preparedSet) clear() {
	for len(s.waiting) > 0 {
		s.remove(s.waiting[0])
	}
}

func (s *preparedSet) beforeOldest() *point {
	if len(s.waiting) == 0 {
		return nil
	}
	before := s.waiting[0].before
	return &before
}

func (a *assembler) prepareXA(e *event) error {
	body := fields{rest: e.body}
	onePhase, format := body.number(1) != 0, body.number(4)
	globalBytes, branchBytes := body.number(4), body.number(4)
	id := ddl.XID{Format: uint32(format), Global: string(body.bytes(globalBytes)), Branch: string(body.bytes(branchBytes))}
	if err := body.err(); err != nil {
		return err
	}
	if !onePhase && a.dump.at.after(a.done.place) {
		if err := a.prepared.add(id, a.done.clone(), &a.open); err != nil {
			return err
		}
	}
	a.endGroup(&a.open)
	return nil
}

func (a *assembler) decideXA(id ddl.XID, commits bool) {
	var prepared *preparedXA
	// A verdict that is sent again must not settle a later transaction with the same name.
	if a.dump.at.after(a.done.place) {
		prepared = a.prepared.find(id)
	}
	a.group.settles = prepared
	switch {
	case prepared != nil && commits:
		a.endGroup(&prepared.transaction)
		return
	case prepared != nil:
		a.open.effects = append(a.open.effects, prepared.effects...)
	case commits:
		a.open.gapInAllTables("XA COMMIT of a transaction that was prepared before the log was followed")
	}
	a.endGroup(&a.open)
}
