package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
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

var errGarbled = errors.New(ledgerKey + " cannot be read, and will be replaced")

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
		return ledgerPage{}, fmt.Errorf("%w: %w", errGarbled, err)
	}
	return page, nil
}

func (l ledger) write(ctx context.Context, page ledgerPage, leading func() bool) error {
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
	if _, err = l.client.Patch(ctx, l.name, types.MergePatchType, patch, metav1.PatchOptions{}); apierrors.IsNotFound(err) && leading() {
		_, err = l.client.Create(ctx, object, metav1.CreateOptions{})
	}
	return err
}

// report logs and counts err, unless the process is stopping, and returns it.
func (l ledger) report(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		l.failed(ledgerOperation)
		l.log.Warn("Request failed", "operation", ledgerOperation, "error", err, "configMap", l.name)
	}
	return err
}
