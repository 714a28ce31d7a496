package bubble

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	stacksShown = 4
	// pulsePeriod is long because scenarios last for hours.
	pulsePeriod = time.Minute
)

// HangError means that virtual time stopped. The goroutines to blame cannot be ended, and stay.
type HangError struct{ Stacks string }

func (e *HangError) Error() string {
	return "the controller hangs: virtual time cannot pass while a goroutine spins, or waits for a mutex, " +
		"for the network, or for a channel made outside the controller\n\n" + e.Stacks
}

// LeakError means that goroutines outlived the controller's context.
type LeakError struct {
	// Returned is false if the controller's own function is among them.
	Returned bool
	Stacks   string
}

func (e *LeakError) Error() string {
	what := "the controller leaks goroutines: these still ran"
	if !e.Returned {
		what = "the controller does not return: it still ran"
	}
	return fmt.Sprintf("%s %s after its context was cancelled\n\n%s", what, exitTimeout, e.Stacks)
}

// strandedFilter is a goroutine of watch.Filter, which never ends if its watch is stopped with an event
// on the way. That is no fault of a controller's: controller-runtime filters every metadata-only watch.
var strandedFilter = regexp.MustCompile(`^goroutine \d+ \[chan send.*\nk8s\.io/apimachinery/pkg/watch\.\(\*filteredWatch\)\.loop\(`)

// leak is for a bubble that has ended with goroutines in it. It returns nil if none is the controller's doing.
func (s *startedRun) leak() error {
	left := slices.DeleteFunc(goroutinesIn(s.bubble), strandedFilter.MatchString)
	if len(left) == 0 {
		return nil
	}
	return &LeakError{Returned: s.target.Running() == 0, Stacks: describe(left)}
}

// beat runs inside the bubble, and keeps the pulse going until it is stopped. It calls cancel if the run is abandoned.
func (s *startedRun) beat(abandoned *atomic.Bool, cancel func()) (stop func()) {
	ticker, stopped := time.NewTicker(pulsePeriod), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				if s.pulse.Store(now.UnixNano()); abandoned.Load() {
					cancel()
				}
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// clock is the latest virtual time that is known outside the bubble.
func (s *startedRun) clock() time.Time {
	return time.Unix(0, max(s.pulse.Load(), s.target.LastWrite().UnixNano()))
}

// await runs outside the bubble, on the real clock. It counts ticks, not
// elapsed time, so that a process that was suspended is not taken for hung.
func (r *run) await(done <-chan error) error {
	const ticksToHang = 20
	ticker := time.NewTicker(max(cmp.Or(r.options.HangTimeout, DefaultHangTimeout)/ticksToHang, time.Millisecond))
	defer ticker.Stop()
	var last time.Time
	for still := 0; ; {
		select {
		case err := <-done:
			return err
		case <-r.options.Stop:
			r.abandoned.Store(true)
			return context.Canceled
		case <-ticker.C:
		}
		started := r.started.Load()
		if started == nil {
			continue
		}
		if now := started.clock(); !now.Equal(last) {
			last, still = now, 0
		}
		if still++; still < ticksToHang {
			continue
		}
		awake := slices.DeleteFunc(goroutinesIn(started.bubble), func(stack string) bool {
			header, _, _ := strings.Cut(stack, "\n")
			return strings.Contains(header, "(durable)")
		})
		if len(awake) > 0 {
			return &HangError{Stacks: describe(awake)}
		}
	}
}

var bubblePattern = regexp.MustCompile(`^goroutine \d+ \[[^\n]*synctest bubble (\d+)`)

// bubbleOf returns the bubble that a stack trace's header names, or "". The runtime offers no other way to know it.
func bubbleOf(stack string) string {
	if match := bubblePattern.FindStringSubmatch(stack); match != nil {
		return match[1]
	}
	return ""
}

func currentBubble() string {
	header := make([]byte, 128)
	return bubbleOf(string(header[:runtime.Stack(header, false)]))
}

func goroutinesIn(bubble string) []string {
	var dump []byte
	for size := 1 << 20; dump == nil; size *= 2 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, true); n < size {
			dump = buffer[:n]
		}
	}
	return slices.DeleteFunc(strings.Split(string(dump), "\n\n"), func(stack string) bool {
		return bubbleOf(stack) != bubble || strings.Contains(stack, "testing/synctest.")
	})
}

func describe(stacks []string) string {
	if more := len(stacks) - stacksShown; more > 0 {
		stacks = append(stacks[:stacksShown], fmt.Sprintf("and %d more goroutines", more))
	}
	return strings.TrimSpace(strings.Join(stacks, "\n\n"))
}
