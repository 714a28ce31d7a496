package hunt

import (
	"os"
	"runtime/debug"
	"sync"
)

// gcPercent suits a hunt, which makes much garbage and keeps little. More than this gains nothing.
const gcPercent = 400

// collector is the garbage collector's setting from before the hunts that now run.
var collector struct {
	sync.Mutex
	hunts, before int
}

// collectLessOften lets the heap grow further between collections, unless the user has said how far.
func collectLessOften() (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.hunts++; collector.hunts == 1 {
		collector.before = debug.SetGCPercent(gcPercent)
	}
	return func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.hunts--; collector.hunts == 0 {
			debug.SetGCPercent(collector.before)
		}
	}
}
