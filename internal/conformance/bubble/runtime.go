package bubble

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/go-logr/logr"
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
	// The scheduler listens for this signal, and Go's loop for signals must not be started from inside a bubble.
	first := make(chan os.Signal, 1)
	signal.Notify(first, syscall.SIGUSR2)
	signal.Stop(first)
})

// QuietKlog drops what is sent to klog's global logger from inside a bubble, such as an informer's
// complaint about each watch that a scenario breaks. What comes from elsewhere goes to standard error.
var QuietKlog = sync.OnceFunc(func() {
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(outsideBubbles{}))))
})

type outsideBubbles struct{}

func (outsideBubbles) Write(line []byte) (int, error) {
	if _, inside := targets.Load(currentBubble()); inside {
		return len(line), nil
	}
	return os.Stderr.Write(line)
}

func logError(ctx context.Context, err error, message string, keysAndValues ...any) {
	// Kubernetes' workload controllers report each retry with no context, and that must not fill a user's test log.
	if _, noLogger := logr.FromContext(ctx); noLogger != nil {
		if target, ok := targets.Load(currentBubble()); ok && target.(*sim.Target).HasControllers() {
			return
		}
	}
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

func withLog(ctx context.Context, log *Log) context.Context {
	if log == nil {
		return klog.NewContext(ctx, klog.Logger{})
	}
	return klog.NewContext(ctx, textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log), textlogger.Verbosity(log.Verbosity))))
}

// Log holds what a controller has logged. It can be read while that still writes.
type Log struct {
	// Verbosity is the highest V level that it takes.
	Verbosity int

	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
