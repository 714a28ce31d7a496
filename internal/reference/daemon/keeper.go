package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

// keeper is a ledger during one term as leader.
type keeper struct {
	ledger
	leading func() bool
	// recalled means that the last leader's page has been read. Until then it must not be replaced.
	recalled bool
	// stored is what the ConfigMap holds, or nil if that is unknown.
	stored *ledgerPage
}

// recall hands what the last leader wrote to the controller.
func (k *keeper) recall(ctx context.Context) error {
	page, err := k.read(ctx)
	if err == nil {
		k.countdowns.Recall(page.Starts, page.Seen)
		k.stored = &page
	}
	k.recalled = err == nil || errors.Is(err, errGarbled)
	return k.report(ctx, err)
}

// keep writes each change until ctx ends, and the last one after that.
func (k *keeper) keep(ctx context.Context) {
	for pause := ledgerPause; ctx.Err() == nil; {
		starts := k.countdowns.Stripped()
		for refresh := false; k.holds(starts) && !refresh && ctx.Err() == nil; starts = k.countdowns.Stripped() {
			refresh = !k.awaitNews(ctx)
		}
		var err error
		if !k.recalled {
			err = k.recall(ctx)
		} else if ctx.Err() == nil {
			err = k.store(ctx, starts)
		}
		if err == nil {
			pause = ledgerPause
		} else {
			pause = min(2*pause, ledgerRefresh)
		}
		_ = sleep.For(ctx, pause)
	}
	// A start that has ended must not outlive this process: its taint may come back.
	if starts := k.countdowns.Stripped(); k.recalled && !k.holds(starts) {
		_ = k.store(context.WithoutCancel(ctx), starts)
	}
}

func (k *keeper) holds(starts []evictor.Start) bool {
	return k.stored != nil && slices.Equal(starts, k.stored.Starts)
}

func (k *keeper) store(ctx context.Context, starts []evictor.Start) error {
	if !k.leading() {
		return nil
	}
	page := ledgerPage{Seen: time.Now().UTC(), Starts: starts}
	err := k.write(ctx, page, k.leading)
	k.stored = nil
	if err == nil {
		k.stored = &page
	}
	return k.report(ctx, err)
}

// awaitNews returns false if it is time to vouch for the stored starts again before any comes.
func (k *keeper) awaitNews(ctx context.Context) bool {
	var refresh <-chan time.Time
	if len(k.stored.Starts) > 0 {
		refresh = time.After(ledgerRefresh - time.Since(k.stored.Seen).Abs())
	}
	select {
	case <-ctx.Done():
	case <-k.countdowns.StrippedNews():
	case <-refresh:
		return false
	}
	return true
}
