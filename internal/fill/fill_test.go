package fill

import (
	"maps"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

var types = []row.Type{{Kind: row.Int}, {Kind: row.String}}

const (
	omitted  = "(omitted)"
	deleted  = "(deleted)"
	unknown  = "(unknown)"
	doubtful = "(doubtful)"
)

// update is a change of a row's key, its value, or neither.
type update struct {
	from, to int64
	value    string
	trust    Trust
}

func appendRow(batch *row.Batch, op row.Op, key int64, value string) {
	batch.Ops = append(batch.Ops, op)
	batch.Columns[0].AppendInt(key)
	switch value {
	case omitted:
		batch.Columns[1].AppendAbsent(row.Missing)
	case unknown:
		batch.Columns[1].AppendAbsent(row.Unknown)
	default:
		batch.Columns[1].AppendBytes([]byte(value))
	}
}

func finder(rows map[int64]string) Finder {
	return func(keys *row.Batch, found func(*row.Batch) error) error {
		batch := row.NewBatch(types)
		for _, key := range keys.Columns[0].Ints {
			if value, ok := rows[key]; ok {
				appendRow(batch, row.Insert, key, value)
			}
		}
		return found(batch)
	}
}

func drain(q *Queue, updates ...update) (map[int64]string, error) {
	return drainInDoubt(q, NoDoubt, updates...)
}

func drainInDoubt(q *Queue, doubt Doubt, updates ...update) (map[int64]string, error) {
	got := map[int64]string{}
	for _, u := range updates {
		batch := row.NewBatch(types)
		appendRow(batch, row.UpdateBefore, u.from, omitted)
		appendRow(batch, row.UpdateAfter, u.to, u.value)
		if err := q.Add(batch, u.trust, doubt); err != nil {
			return nil, err
		}
	}
	mirror := finder(map[int64]string{1: "mirror 1", 2: "mirror 2"})
	source := finder(map[int64]string{1: "source 1", 2: "source 2", 3: "source 3"})
	keys := NewKeys(types, []int{0})
	err := q.Drain(mirror, source, func(batch *row.Batch) error {
		for i, key := range batch.Columns[0].Ints {
			if got[key] = string(batch.Columns[1].Bytes(i)); batch.Ops[i] == row.Delete {
				got[key] = deleted
			}
		}
		return nil
	}, keys)
	for _, batch := range keys.Take() {
		for _, key := range batch.Columns[0].Ints {
			got[key] += doubtful
		}
	}
	return got, err
}

func TestWhichKeysAreDoubtful(t *testing.T) {
	for name, c := range map[string]struct {
		doubt   Doubt
		updates []update
		want    map[int64]string
	}{
		"an unknown value": {NoDoubt, []update{{1, 1, unknown, AllRows}, {1, 3, omitted, AllRows}}, map[int64]string{1: deleted, 3: doubtful}},
		"until it is set":  {NoDoubt, []update{{1, 1, unknown, AllRows}, {1, 1, "new", AllRows}}, map[int64]string{1: "new"}},
		"a row that stays": {MovedRows, []update{{1, 1, omitted, AllRows}}, map[int64]string{1: "mirror 1"}},
		"a row that moves": {MovedRows, []update{{1, 3, omitted, AllRows}}, map[int64]string{1: deleted, 3: doubtful}},
		"a lacking row":    {MovedRows, []update{{7, 7, omitted, AllRows}}, map[int64]string{7: doubtful}},
		"a key that fills": {EveryRow, []update{{1, 3, "new", AllRows}, {1, 1, omitted, AllRows}}, map[int64]string{1: doubtful, 3: "new"}},
		"every row":        {EveryRow, []update{{1, 1, omitted, AllRows}}, map[int64]string{1: doubtful}},
	} {
		if got, err := drainInDoubt(NewQueue(types, []int{0}), c.doubt, c.updates...); err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: rows = %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestWhereValuesComeFrom(t *testing.T) {
	for name, c := range map[string]struct {
		updates []update
		want    map[int64]string
	}{
		"the mirror":         {[]update{{1, 1, omitted, AllRows}}, map[int64]string{1: "mirror 1"}},
		"an earlier change":  {[]update{{1, 1, "new", NoRows}, {1, 3, omitted, NoRows}}, map[int64]string{1: deleted, 3: "new"}},
		"the old key":        {[]update{{1, 9, omitted, AllRows}, {2, 1, omitted, AllRows}, {9, 2, omitted, AllRows}}, map[int64]string{1: "mirror 2", 2: "mirror 1", 9: deleted}},
		"before rows are in": {[]update{{1, 1, omitted, NoRows}}, map[int64]string{1: "source 1"}},
		"a row that stays":   {[]update{{1, 1, omitted, StayingRows}}, map[int64]string{1: "mirror 1"}},
		"a row that moves":   {[]update{{1, 2, omitted, StayingRows}, {2, 3, omitted, AllRows}}, map[int64]string{1: deleted, 2: deleted, 3: "source 3"}},
		"a row that is gone": {[]update{{7, 7, omitted, StayingRows}, {8, 8, omitted, NoRows}}, map[int64]string{7: "", 8: ""}},
	} {
		if got, err := drain(NewQueue(types, []int{0}), c.updates...); err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: rows = %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestRowThatAnExactMirrorLacksIsAnError(t *testing.T) {
	if got, err := drain(NewQueue(types, []int{0}), update{7, 7, omitted, AllRows}); err == nil {
		t.Fatalf("rows = %v, want an error", got)
	}
}

func TestOnlyRowsFromTheSourceStayInDoubt(t *testing.T) {
	q := NewQueue(types, []int{0})
	if _, err := drain(q, update{9, 1, omitted, StayingRows}); err != nil {
		t.Fatal(err)
	}
	got, err := drain(q, update{1, 3, omitted, UnfilledRows}, update{2, 4, omitted, UnfilledRows})
	if err != nil || got[3] != "source 3" || got[4] != "mirror 2" {
		t.Fatalf("rows = %v, %v, want 3 from the source and 4 from the mirror", got, err)
	}
}
