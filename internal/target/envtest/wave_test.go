package envtest

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evictcheck/evictcheck/internal/target"
)

// BenchmarkWave opens and closes a wave of one-node sandboxes.
func BenchmarkWave(b *testing.B) {
	on := start(b, Options{NodeGracePeriod: 10 * time.Minute})
	for _, size := range []int{80, 300} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var opening time.Duration
			for b.Loop() {
				var wave errgroup.Group
				boxes, began := make([]target.Sandbox, size), time.Now()
				for i := range boxes {
					wave.Go(func() (err error) {
						boxes[i], err = on.Open(b.Context(), 1)
						return err
					})
				}
				check(b, wave.Wait())
				opening += time.Since(began)
				for _, box := range boxes {
					wave.Go(func() error { return box.Close(b.Context()) })
				}
				check(b, wave.Wait())
			}
			b.ReportMetric(opening.Seconds()/float64(b.N), "open-s/op")
		})
	}
}
