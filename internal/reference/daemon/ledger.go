package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

const (
	ledgerKey = "ledger.json"
	// ledgerBytes is what fits in a ConfigMap, with room to spare.
	ledgerBytes = 900 << 10
	// ledgerTimeout bounds each write, and how long reading may hold up a new leader.
	ledgerTimeout = 5 * time.Second
	// ledgerPause is the least time between writes, and ledgerRefresh the most while there are entries.
	ledgerPause   = time.Second
	ledgerRefresh = time.Minute

	ledgerOperation evictor.Operation = "ledger"
)

// countdowns is the controller, as far as the ledger knows it.
type countdowns interface {
	Stripped() []evictor.Start
	StrippedNews() <-chan struct{}
	Recall(starts []evictor.Start, lastSeen time.Time)
}

// ledger keeps the starts of countdowns in a ConfigMap, out of reach of a tool that strips stamps from Nodes.
type ledger struct {
	client     corev1client.ConfigMapInterface
	name       string
	countdowns countdowns
	log        *slog.Logger
	failed     func(evictor.Operation)
}

// ledgerPage is what the ConfigMap holds.
type ledgerPage struct {
	// Seen is when a leader last vouched for the starts.
	Seen   time.Time       `json:"seen"`
	Starts []evictor.Start `json:"starts,omitempty"`
}

// recall hands what the last leader wrote to the controller, and returns it, or nil if
// it cannot be read. Countdowns then start again, which is late but safe.
func (l ledger) recall(ctx context.Context) *ledgerPage {
	page, err := l.read(ctx)
	if err != nil {
		l.report(ctx, err)
		return nil
	}
	l.countdowns.Recall(page.Starts, page.Seen)
	return &page
}

// keep writes each change until ctx ends. stored is what the ConfigMap holds, or nil if that is unknown.
func (l ledger) keep(ctx context.Context, stored *ledgerPage, leading func() bool) {
	for pause := ledgerPause; ctx.Err() == nil; {
		page := ledgerPage{Starts: l.countdowns.Stripped()}
		if stored != nil && slices.Equal(page.Starts, stored.Starts) && l.awaitNews(ctx, *stored) {
			continue
		}
		if leading() {
			page.Seen = time.Now().UTC()
			if err := l.write(ctx, page); err != nil {
				l.report(ctx, err)
				stored, pause = nil, min(2*pause, ledgerRefresh)
			} else {
				stored, pause = &page, ledgerPause
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// awaitNews returns false if it is time to vouch for the stored starts again before any comes.
func (l ledger) awaitNews(ctx context.Context, stored ledgerPage) bool {
	var refresh <-chan time.Time
	if len(stored.Starts) > 0 {
		refresh = time.After(ledgerRefresh - time.Since(stored.Seen).Abs())
	}
	select {
	case <-ctx.Done():
	case <-l.countdowns.StrippedNews():
	case <-refresh:
		return false
	}
	return true
}

func (l ledger) read(ctx context.Context) (page ledgerPage, err error) {
	var object *corev1.ConfigMap
	_ = wait.PollUntilContextTimeout(ctx, ledgerPause/4, ledgerTimeout, true, func(ctx context.Context) (bool, error) {
		object, err = l.client.Get(ctx, l.name, metav1.GetOptions{})
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err), nil
	})
	switch {
	case apierrors.IsNotFound(err):
		return page, nil
	case err != nil || object.Data[ledgerKey] == "":
		return page, err
	}
	if err := json.Unmarshal([]byte(object.Data[ledgerKey]), &page); err != nil {
		return ledgerPage{}, fmt.Errorf("%s: %w", ledgerKey, err)
	}
	return page, nil
}

func (l ledger) write(ctx context.Context, page ledgerPage) error {
	text, err := json.Marshal(page)
	for err == nil && len(text) > ledgerBytes {
		// The oldest are the likeliest to have no countdown left.
		page.Starts = page.Starts[:len(page.Starts)*9/10]
		text, err = json.Marshal(page)
	}
	if err != nil {
		return err
	}
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: l.name}, Data: map[string]string{ledgerKey: string(text)}}
	patch, err := json.Marshal(object)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if _, err = l.client.Patch(ctx, l.name, types.MergePatchType, patch, metav1.PatchOptions{}); apierrors.IsNotFound(err) {
		_, err = l.client.Create(ctx, object, metav1.CreateOptions{})
	}
	return err
}

func (l ledger) report(ctx context.Context, err error) {
	if ctx.Err() == nil {
		l.failed(ledgerOperation)
		l.log.Warn("Request failed", "operation", ledgerOperation, "error", err, "configMap", l.name)
	}
}
