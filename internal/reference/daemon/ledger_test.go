package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

// desk stands in for both of a ledger's neighbours: the ConfigMap and the controller.
type desk struct {
	corev1client.ConfigMapInterface
	news chan struct{}

	mu               sync.Mutex
	data             map[string]string
	down, deposed    bool
	writes, failures int
	starts, recalled []evictor.Start
}

func (d *desk) with(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *desk) reach() error {
	switch {
	case d.down:
		return errors.New("connection refused")
	case d.data == nil:
		return apierrors.NewNotFound(corev1.Resource("configmaps"), "ledger")
	}
	return nil
}

func (d *desk) Get(context.Context, string, metav1.GetOptions) (object *corev1.ConfigMap, err error) {
	d.with(func() { object, err = &corev1.ConfigMap{Data: d.data}, d.reach() })
	return object, err
}

func (d *desk) Create(_ context.Context, object *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	d.with(func() { d.data = object.Data; d.writes++ })
	return object, nil
}

func (d *desk) Patch(ctx context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*corev1.ConfigMap, error) {
	var object corev1.ConfigMap
	if _, err := d.Get(ctx, name, metav1.GetOptions{}); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(patch, &object); err != nil {
		return nil, err
	}
	return d.Create(ctx, &object, metav1.CreateOptions{})
}

func (d *desk) StrippedNews() <-chan struct{} { return d.news }

func (d *desk) Stripped() (starts []evictor.Start) {
	d.with(func() { starts = d.starts })
	return starts
}

func (d *desk) Recall(starts []evictor.Start, _ time.Time) {
	d.with(func() { d.starts, d.recalled = starts, starts })
}

func (d *desk) ledger() ledger {
	return ledger{client: d, countdowns: d, log: slog.New(slog.DiscardHandler), failed: func(evictor.Operation) { d.with(func() { d.failures++ }) }}
}

// lead keeps the ledger until stop is called, or the test ends.
func (d *desk) lead(t *testing.T) (stop func()) {
	d.news = make(chan struct{}, 1)
	k := keeper{ledger: d.ledger(), leading: func() (leading bool) {
		d.with(func() { leading = !d.deposed })
		return leading
	}}
	ctx, cancel := context.WithCancel(t.Context())
	_ = k.recall(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() { k.keep(ctx) })
	synctest.Wait()
	return func() { cancel(); keeping.Wait() }
}

func (d *desk) tell(starts ...evictor.Start) {
	d.with(func() { d.starts = starts })
	d.news <- struct{}{}
}

// expect lets time pass, and checks what a next leader would read.
func (d *desk) expect(t *testing.T, after time.Duration, writes int, want ...evictor.Start) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	page, err := (&desk{data: d.data}).ledger().read(t.Context())
	if err != nil || !slices.Equal(page.Starts, want) || d.writes != writes {
		t.Fatalf("%d writes left %v (%v); want %d and %v", d.writes, page.Starts, err, writes, want)
	}
	if age := time.Since(page.Seen); len(want) > 0 && !d.deposed && age > ledgerRefresh {
		t.Errorf("it was last vouched for %s ago", age)
	}
}

var drain = evictor.Start{Node: "worker", NodeUID: "1", Key: "drain", At: time.Unix(1, 5e8).UTC()}

func TestLedgerIsWrittenOnlyWhileItIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{}
		d.lead(t)
		d.expect(t, time.Hour, 0)
		d.tell(drain)
		d.expect(t, 0, 1, drain)
		d.tell(drain)
		d.expect(t, 10*ledgerRefresh+ledgerRefresh/2, 11, drain)
		d.tell()
		d.expect(t, time.Hour, 12)
	})
}

func TestLedgerDropsAStartOnceItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{}
		d.lead(t)
		d.tell(drain)
		d.expect(t, ledgerPause, 1, drain)
		d.with(func() { d.down = true })
		d.tell()
		d.expect(t, ledgerRefresh/2, 1, drain)
		d.with(func() { d.down, d.deposed = false, true })
		d.expect(t, time.Hour, 1, drain)
		d.with(func() { d.deposed = false })
		d.expect(t, ledgerRefresh, 2)
	})
}

func TestGarbledLedgerIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{data: map[string]string{ledgerKey: `{"starts": [{"node": "worker"}, 7]}`}}
		d.lead(t)
		d.expect(t, 0, 1)
		if d.failures != 1 || d.recalled != nil {
			t.Errorf("%d failures were counted, and %v recalled; want 1 and nothing", d.failures, d.recalled)
		}
	})
}

func TestFullLedgerKeepsTheNewest(t *testing.T) {
	d, starts := &desk{}, make([]evictor.Start, 20_000)
	for i := range starts {
		starts[i] = drain
		starts[i].Node = fmt.Sprint("worker-", i)
	}
	d.starts = starts
	k := keeper{ledger: d.ledger(), leading: func() bool { return true }}
	if err := errors.Join(k.store(t.Context(), k.countdowns.Stripped()), k.recall(t.Context())); err != nil {
		t.Fatal(err)
	}
	if kept := len(d.recalled); len(d.data[ledgerKey]) > ledgerBytes || kept < 5000 || !slices.Equal(d.recalled, starts[:kept]) {
		t.Errorf("%d starts were kept, in %d bytes", kept, len(d.data[ledgerKey]))
	}
}

func TestLedgerGetsTheLastChangeBeforeAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{}
		stop := d.lead(t)
		d.tell(drain)
		d.expect(t, ledgerPause/2, 1, drain)
		d.tell()
		stop()
		d.expect(t, 0, 2)
	})
}

func TestLedgerOutOfReachIsRecalledLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := &desk{starts: []evictor.Start{drain}}
		if err := (&keeper{ledger: last.ledger(), leading: func() bool { return true }}).store(t.Context(), last.starts); err != nil {
			t.Fatal(err)
		}
		d := &desk{data: last.data, down: true}
		d.lead(t)
		time.Sleep(4 * ledgerTimeout)
		d.with(func() { d.down = false })
		d.expect(t, 4*ledgerTimeout, 0, drain)
		if !slices.Equal(d.Stripped(), last.starts) {
			t.Errorf("the controller was told of %v", d.Stripped())
		}
	})
}
