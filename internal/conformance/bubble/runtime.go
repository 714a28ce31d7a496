package bubble

import (
	"bytes"
	"context"
	"math"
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

// running maps each bubble to its *startedRun.
var running sync.Map

// currentRun is nil outside our bubbles.
func currentRun() *startedRun {
	value, _ := running.Load(currentBubble())
	run, _ := value.(*startedRun)
	return run
}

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

// QuietKlog takes what is sent to klog's global logger from inside a bubble, such as an informer's complaint about
// each watch that a scenario breaks, to that run's [Log], if it has one. What comes from elsewhere goes to standard error.
var QuietKlog = sync.OnceFunc(func() {
	// klog has applied its own verbosity by then.
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(byBubble{}), textlogger.Verbosity(math.MaxInt8)))
	klog.SetLoggerWithOptions(logger, klog.WriteKlogBuffer(func(line []byte) { _, _ = byBubble{}.Write(line) }))
})

type byBubble struct{}

func (byBubble) Write(line []byte) (int, error) {
	switch run := currentRun(); {
	case run == nil || bytes.HasPrefix(line, []byte("F")): // After a fatal line, klog ends the process.
		return os.Stderr.Write(line)
	case run.log != nil:
		return run.log.Write(line)
	}
	return len(line), nil
}

func logError(ctx context.Context, err error, message string, keysAndValues ...any) {
	// Kubernetes' workload controllers report each retry with no context, and that must not fill a user's test log.
	if _, noLogger := logr.FromContext(ctx); noLogger != nil {
		if run := currentRun(); run != nil && run.target.HasControllers() {
			return
		}
	}
	klog.FromContext(ctx).Error(err, message, keysAndValues...)
}

// crashSubject makes a panic in an informer's handler, a wait.Until loop or a
// reconciler end the controller rather than the test binary. Outside our bubbles it does nothing.
func crashSubject(_ context.Context, value any) {
	if run := currentRun(); run != nil {
		run.target.Crash(sim.PanicError(value))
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
