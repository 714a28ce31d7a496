package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// sharedLease is a Lease in memory.
type sharedLease struct {
	mu      sync.Mutex
	record  resourcelock.LeaderElectionRecord
	version int
}

func (s *sharedLease) holder() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record.HolderIdentity
}

// replica is one competitor, and its view of the lease.
type replica struct {
	resourcelock.Interface
	name    string
	lease   *sharedLease
	version int
	// Its requests fail while cutOff is set, and hang whatever their context says while frozen is.
	cutOff, frozen atomic.Bool
	leading        atomic.Pointer[func() bool]
	lastHeld       atomic.Pointer[time.Time]
	stop           func()
}

func (r *replica) Identity() string   { return r.name }
func (r *replica) Describe() string   { return "lease" }
func (r *replica) RecordEvent(string) {}

func (r *replica) reach() error {
	for r.frozen.Load() {
		time.Sleep(time.Second)
	}
	if r.cutOff.Load() {
		return errors.New("connection refused")
	}
	return nil
}

func (r *replica) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if err := r.reach(); err != nil {
		return nil, nil, err
	}
	r.lease.mu.Lock()
	defer r.lease.mu.Unlock()
	r.version = r.lease.version
	return new(r.lease.record), fmt.Append(nil, r.version), nil
}

func (r *replica) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	if err := r.reach(); err != nil {
		return err
	}
	r.lease.mu.Lock()
	defer r.lease.mu.Unlock()
	if r.version != r.lease.version {
		return errors.New("conflict")
	}
	r.version++
	r.lease.record, r.lease.version = record, r.version
	return nil
}

func (r *replica) mayWrite() bool {
	leading := r.leading.Load()
	return leading != nil && (*leading)()
}

// join starts a replica whose last write takes a second to end.
func join(t *testing.T, name string, lease *sharedLease) *replica {
	r := &replica{name: name, lease: lease}
	ctx, cancel := context.WithCancel(logr.NewContext(t.Context(), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			err := Lease{Duration: 15 * time.Second}.serveTerm(ctx, r, func(at time.Time) { r.lastHeld.Store(&at) }, func(ctx context.Context, leading func() bool) {
				r.leading.Store(&leading)
				<-ctx.Done()
				time.Sleep(time.Second)
				r.leading.Store(nil)
			})
			if err != nil {
				t.Error(err)
				return
			}
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

// observe lets time pass, and fails the test if both may ever write at once.
func observe(t *testing.T, d time.Duration, a, b *replica) {
	t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		synctest.Wait()
		if a.mayWrite() && b.mayWrite() {
			t.Fatal("both replicas may write")
		}
	}
}

func expectLeader(t *testing.T, leader, other *replica) {
	t.Helper()
	if !leader.mayWrite() || other.mayWrite() || leader.lease.holder() != leader.name {
		t.Fatalf("want %s to lead; it may write: %v, the other may: %v, the holder is %q",
			leader.name, leader.mayWrite(), other.mayWrite(), leader.lease.holder())
	}
}

func TestNewLeaderLearnsWhenTheLastOneActed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease, began := &sharedLease{}, time.Now()
		a, b := join(t, "a", lease), join(t, "b", lease)
		if first := *a.lastHeld.Load(); !first.Equal(began) {
			t.Errorf("the first leader of all was told %s, want its own start", first)
		}
		observe(t, time.Minute, a, b)
		a.cutOff.Store(true)
		observe(t, time.Minute, a, b)
		if told := b.lastHeld.Load().Sub(began); told < 57*time.Second || told > time.Minute {
			t.Errorf("the next was told of %s, want the last renewal before 1m", told)
		}
	})
}

func TestCleanStopHandsOverAfterTheLastWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := &sharedLease{}
		a, b := join(t, "a", lease), join(t, "b", lease)
		observe(t, time.Minute, a, b)
		expectLeader(t, a, b)
		go a.stop()
		observe(t, 900*time.Millisecond, a, b)
		expectLeader(t, a, b)
		observe(t, 5*time.Second, a, b)
		expectLeader(t, b, a)
	})
}

func TestCutOffLeaderStopsAndStandsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := &sharedLease{}
		a, b := join(t, "a", lease), join(t, "b", lease)
		a.cutOff.Store(true)
		observe(t, 25*time.Second, a, b)
		expectLeader(t, b, a)
		a.cutOff.Store(false)
		b.stop()
		observe(t, 5*time.Second, a, b)
		expectLeader(t, a, b)
	})
}

func TestFrozenLeaderMayNotWriteWhenItWakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := &sharedLease{}
		a, b := join(t, "a", lease), join(t, "b", lease)
		a.frozen.Store(true)
		observe(t, 40*time.Second, a, b)
		expectLeader(t, b, a)
		a.frozen.Store(false)
		for range 100 {
			observe(t, 100*time.Millisecond, a, b)
			expectLeader(t, b, a)
		}
	})
}

func TestReleaseOfAnothersLeaseIsRefused(t *testing.T) {
	lease := &sharedLease{}
	lock := &watchedLock{Interface: &replica{name: "a", lease: lease}, validFor: time.Hour}
	if err := lock.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "a"}); err != nil || !lock.held() {
		t.Fatalf("taking the lease: %v; held: %v", err, lock.held())
	}
	lease.record.HolderIdentity = "b"
	if _, _, err := lock.Get(t.Context()); err != nil || lock.held() {
		t.Fatalf("reading the lease: %v; held: %v", err, lock.held())
	}
	if err := lock.Update(t.Context(), resourcelock.LeaderElectionRecord{}); err == nil || lease.holder() != "b" {
		t.Errorf("the release returned %v, and the holder is %q", err, lease.holder())
	}
}
