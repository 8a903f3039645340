package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/request"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// withdrawnAfter is how long a request may go undelivered before the next takes its place.
const withdrawnAfter = 10 * time.Second

// tagRequest is the one request for a tag that is served at a time, so that they keep their order.
type tagRequest struct {
	letter      request.Letter
	deliveredAt time.Time
	// prepared says that head and refusal are set. A new tag must cover head, which is the source's
	// position after the request: it then holds all that was committed before it was asked for.
	prepared bool
	head     source.Position
	refusal  error
	// answered says that the next barrier carries it out.
	answered bool
}

// obeyTag is obey for the creation and the deletion of a tag.
func (m *Mirror) obeyTag(letter request.Letter) error {
	now, r := m.options.Clock.Now(), m.tagging.request
	if r != nil && r.letter.ID != letter.ID && (r.answered || now.Sub(r.deliveredAt) < withdrawnAfter) {
		return errUnderWay
	}
	if r == nil || r.letter.ID != letter.ID {
		r = &tagRequest{letter: letter, prepared: letter.Kind == request.DeleteTag}
		if m.tagging.request = r; !r.prepared {
			m.prepareTag(r)
		}
	}
	switch r.deliveredAt = now; {
	case r.refusal != nil:
		m.tagging.request = nil
		return r.refusal
	case !r.prepared, r.head != nil && !m.position.Covers(r.head):
		return errUnderWay
	}
	m.options.Logger.Info("obeying a request", "request", letter.Kind, "tag", letter.Tag)
	r.answered = true
	return nil
}

func (m *Mirror) prepareTag(r *tagRequest) {
	sinks, name := paimon.SortedNames(m.sinksToMark()), r.letter.Tag
	m.inbox.request(func(ctx context.Context) result {
		var head source.Position
		err := paimon.CheckTagName(name)
		if err == nil {
			err = m.options.eachCall(len(sinks), func(i int) error {
				switch _, err := m.options.Catalog.Tag(ctx, sinks[i], name); {
				case err == nil:
					return fmt.Errorf("%s already has a tag %q; choose another name, or remove it with `cdc-sinkd tag delete`", sinks[i], name)
				case errors.Is(err, fs.ErrNotExist):
					return nil
				default:
					return fmt.Errorf("look for the tag: %w; ask again", err)
				}
			})
		}
		var away error
		if err == nil {
			away = m.options.Copier.Retry(ctx, "read the source's position", func() (err error) {
				head, err = m.options.Source.Head(ctx)
				return err
			})
		}
		return func() error {
			r.prepared, r.head, r.refusal = true, head, err
			return away
		}
	})
}

// markRequest puts a request's effect into the checkpoint that has its answer.
func (m *Mirror) markRequest(marked *marks) {
	r := m.tagging.request
	if r == nil || !r.answered {
		return
	}
	if m.tagging.request = nil; r.letter.Kind == request.DeleteTag {
		marked.untag = r.letter.Tag
		return
	}
	for _, s := range marked.sinks {
		s.tags = append(s.tags, commit.Tag{Name: r.letter.Tag, Retained: s.options.Retained})
	}
}

// restartTagRequest is called when the log cannot be continued, since no later position compares with the request's.
func (m *Mirror) restartTagRequest() {
	if r := m.tagging.request; r != nil && !r.answered {
		m.tagging.request = nil
	}
}
