package request

import (
	"strings"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// slowClock is a host whose time is behind.
type slowClock struct{ clock.System }

func (slowClock) Now() time.Time { return time.Now().Add(-time.Hour) }

func leave(t *testing.T, box Box, r Request) string {
	t.Helper()
	id, err := box.Leave(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func collect(t *testing.T, box Box, answers Answers) Delivery {
	t.Helper()
	delivery, err := box.Collect(t.Context(), answers)
	if err != nil {
		t.Fatal(err)
	}
	return delivery
}

func TestRequestsComeOnceAndInOrderWhateverTheClocks(t *testing.T) {
	store := storage.NewMemory()
	hosts := []Box{NewBox(store, clock.System{}, "p"), NewBox(store, slowClock{}, "p")}
	var ids []string
	for i := range 100 {
		r := Request{Kind: Pause}
		if i%30 < 2 {
			r = Request{Kind: Repair, Keys: [][]byte{{0}}}
		}
		ids = append(ids, leave(t, hosts[i%2], r))
	}
	delivery := collect(t, hosts[0], nil)
	for ; len(delivery.Letters) > 0; delivery = collect(t, hosts[0], delivery.Answers) {
		for i, letter := range delivery.Letters {
			if len(ids) == 0 || letter.ID != ids[0] || letter.Keys != nil && i != len(delivery.Letters)-1 {
				t.Fatalf("letter %d of %d is %+v, want the first of %v, and keys only last", i, len(delivery.Letters), letter, ids)
			}
			ids, delivery.Answers = ids[1:], append(delivery.Answers, Answer{ID: letter.ID})
		}
	}
	left, err := hosts[0].list(t.Context(), "")
	if err != nil || len(ids) > 0 || len(left) > 0 || len(delivery.Answers) != keptAnswers {
		t.Errorf("%d requests never came, and %d files and %d answers are left (%v)", len(ids), len(left), len(delivery.Answers), err)
	}
}

func TestFilesThatCannotBeUnderstoodAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"version": 2, "kind": "pause"}`: "format version 2",
		`{"version": 2, "tables": 5}`:     "format version 2",
		`{"kind": "pause"}`:               "format version 0",
		`{"version": 1, "kind": "pau`:     "damaged",
		`{"version": 1, "tables": 5}`:     "damaged",
	} {
		box := NewBox(storage.NewMemory(), clock.System{}, "p")
		if err := box.store.Put(t.Context(), box.path(requestPrefix+"1"), []byte(content)); err != nil {
			t.Fatal(err)
		}
		if letter := collect(t, box, nil).Letters[0]; letter.Kind != "" || letter.Fault == nil || !strings.Contains(letter.Fault.Error(), want) {
			t.Errorf("%s gives %+v, want a fault with %q", content, letter, want)
		}
	}
}
