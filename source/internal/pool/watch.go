package pool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/source"
)

var errSilent = fmt.Errorf("%w: the server has stopped answering", source.ErrUnavailable)

// watched runs use with a context that ends if the server falls silent. A slow statement is
// silent too, so what counts is whether the server answers a new connection.
func (p *Pool[C]) watched(ctx context.Context, use func(context.Context) error) error {
	period := p.options.Silence
	if period == 0 {
		return use(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := time.AfterFunc(period, func() {
		for p.answers(ctx) {
			select {
			case <-time.After(period):
			case <-ctx.Done():
				return
			}
		}
		cancel(errSilent)
	})
	defer watch.Stop()
	err := use(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

// answers takes a refusal for an answer.
func (p *Pool[C]) answers(ctx context.Context) bool {
	began := time.Now()
	conn, err := p.options.Connect(ctx)
	if err == nil {
		p.options.Quit(conn)
	}
	return err == nil || time.Since(began) < p.options.PingTimeout
}
