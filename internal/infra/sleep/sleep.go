// Package sleep waits for a time to pass, unless a context ends first.
package sleep

import (
	"context"
	"time"
)

// For returns nil after d, or the context's cause as soon as it has ended.
func For(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return context.Cause(ctx)
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Until is For up to an instant.
func Until(ctx context.Context, t time.Time) error { return For(ctx, time.Until(t)) }
