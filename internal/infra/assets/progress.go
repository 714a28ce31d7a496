package assets

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const reminderPeriod = 30 * time.Second

// remind says now and then that a long job goes on, until stop is called.
func remind(progress io.Writer, doing string) (stop func()) {
	start, ticker, done := time.Now(), time.NewTicker(reminderPeriod), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(progress, "  still %s (%s)\n", doing, time.Since(start).Round(time.Second))
			case <-done:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		running.Wait()
	}
}
