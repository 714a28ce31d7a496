package bubble

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/evictcheck/evictcheck/internal/target/sim"
)

// targets maps each running bubble to its *sim.Target.
var targets sync.Map

// adaptRuntime fits apimachinery's process-wide handlers to bubbles.
var adaptRuntime = sync.OnceFunc(func() {
	// The default handlers include a rate limiter that compares the real clock
	// with the bubble's, and so sleeps for decades.
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{logError}
	utilruntime.PanicHandlers = slices.Insert(utilruntime.PanicHandlers, 0, crashSubject)
})

func logError(ctx context.Context, err error, message string, keysAndValues ...any) {
	klog.FromContext(ctx).Error(err, message, keysAndValues...)
}

// crashSubject makes a panic in an informer's handler, a wait.Until loop or a
// reconciler end the controller rather than the test binary. Outside our bubbles it does nothing.
func crashSubject(_ context.Context, value any) {
	if target, ok := targets.Load(currentBubble()); ok {
		target.(*sim.Target).Crash(sim.PanicError(value))
		runtime.Goexit()
	}
}

func withLog(ctx context.Context, log io.Writer) context.Context {
	if log == nil {
		return klog.NewContext(ctx, klog.Logger{})
	}
	return klog.NewContext(ctx, textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&lockedWriter{to: log}))))
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
