package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lease names the Lease that replicas compete for.
type Lease struct {
	Namespace, Name string
	// Duration is how long the others wait for a silent leader, in whole seconds.
	Duration time.Duration
}

// These keep Kubernetes' proportions: 15 s, 10 s and 2 s.
func (l Lease) renewDeadline() time.Duration { return l.Duration * 2 / 3 }
func (l Lease) retryPeriod() time.Duration   { return l.Duration * 2 / 15 }

// actFunc acts until ctx ends, and asks leading before each write.
type actFunc func(ctx context.Context, leading func() bool)

// campaign acts whenever this process holds the lease, until ctx ends. A replica that
// loses the lease stays, because it may be alone in knowing when an unstamped taint appeared.
func (l Lease) campaign(ctx context.Context, given *rest.Config, takeOver func(lastHeld time.Time), act actFunc) error {
	// The lease has a client of its own, so that a backlog of evictions cannot delay its renewal.
	cfg := rest.CopyConfig(given)
	cfg.RateLimiter, cfg.QPS, cfg.Timeout = nil, -1, max(time.Second, l.renewDeadline()/2)
	client, err := coordinationv1.NewForConfig(cfg)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: l.Namespace, Name: l.Name},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
	}
	for ctx.Err() == nil && err == nil {
		err = l.serveTerm(ctx, lock, takeOver, act)
	}
	return err
}

// serveTerm waits for the lease and acts until it is lost or ctx ends.
func (l Lease) serveTerm(ctx context.Context, lock resourcelock.Interface, takeOver func(lastHeld time.Time), act actFunc) error {
	watched := &watchedLock{Interface: lock, validFor: l.renewDeadline()}
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:            watched,
		Name:            l.Name,
		LeaseDuration:   l.Duration,
		RenewDeadline:   l.renewDeadline(),
		RetryPeriod:     l.retryPeriod(),
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	// The elector outlives ctx, to give the lease up only after the last write.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer resign()
	running.Go(func() { elector.Run(electing) })

	select {
	case <-ctx.Done():
	case term := <-won:
		acting, cancel := context.WithCancel(ctx)
		defer cancel()
		context.AfterFunc(term, cancel)
		takeOver(watched.lastHeld())
		act(acting, watched.held)
	}
	return nil
}

// watchedLock learns from the elector's requests whether the lease is certainly still ours.
type watchedLock struct {
	resourcelock.Interface
	validFor time.Duration

	mu sync.Mutex
	// renewed is when the last renewal that succeeded was sent; zero once another holder was seen.
	renewed time.Time
	// heldBefore is when the holder before this one last renewed it, or zero.
	heldBefore time.Time
}

func (w *watchedLock) held() bool {
	renewed := w.lastRenewal()
	// The wall clock counts too, because the monotonic one stops while a machine is suspended.
	return !renewed.IsZero() && time.Since(renewed) < w.validFor && time.Since(renewed.Round(0)) < w.validFor
}

// lastHeld is when another process last held the lease. If none is known to have, it is now.
func (w *watchedLock) lastHeld() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.heldBefore.IsZero() {
		return time.Now()
	}
	return w.heldBefore
}

func (w *watchedLock) lastRenewal() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.renewed
}

func (w *watchedLock) setRenewal(at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.renewed = at
}

func (w *watchedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := w.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != w.Identity() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.renewed, w.heldBefore = time.Time{}, record.RenewTime.Time
	}
	return record, raw, err
}

func (w *watchedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return w.write(ctx, record, w.Interface.Create)
}

func (w *watchedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return w.write(ctx, record, w.Interface.Update)
}

func (w *watchedLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord,
	send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if record.HolderIdentity != w.Identity() {
		// An elector that was cut off releases the lease without asking who holds it now.
		if w.lastRenewal().IsZero() {
			return errors.New("another replica holds the lease")
		}
		w.setRenewal(time.Time{})
		return send(ctx, record)
	}
	sent := time.Now()
	err := send(ctx, record)
	if err == nil {
		w.setRenewal(sent)
	}
	return err
}
