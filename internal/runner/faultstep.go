package runner

import (
	"context"
	"time"

	"github.com/evictcheck/evictcheck/internal/history"
	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// refuseDeletes returns once the refusal is in force. It lifts it later, while the steps go on.
func (p *player) refuseDeletes(ctx context.Context, length time.Duration) error {
	p.refusing.Wait() // the last refusal may end at this very instant
	set := func(refuse bool) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return p.sandbox.RefuseDeletes(ctx, refuse)
	}
	sent := time.Now()
	if err := set(true); err != nil {
		return err
	}
	confirmed := time.Now()
	p.refusing.Go(func() {
		_ = sleep.Until(ctx, sent.Add(length)) // If it is cut short, so is the write.
		refusal := history.Refusal{Confirmed: history.Span{From: confirmed, To: time.Now()}}
		if err := set(false); err != nil {
			p.record.doubt("lifting the refusal of deletes: " + err.Error())
		}
		p.did(refusal, sent)
	})
	return nil
}
