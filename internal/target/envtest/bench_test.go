package envtest

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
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

// BenchmarkNodeFailure fails as many nodes at once as a wave may, each with a pod, and reports how
// much of its allowance node lifecycle takes to taint the last of them.
func BenchmarkNodeFailure(b *testing.B) {
	on := start(b, Options{})
	for _, c := range []struct {
		health    scenario.Health
		taint     string
		allowance time.Duration
	}{
		{scenario.NotReady, corev1.TaintNodeNotReady, on.Info().NotReadyAllowance},
		{scenario.Silent, corev1.TaintNodeUnreachable, on.Info().SilentAllowance},
	} {
		b.Run(string(c.health), func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				boxes := make([]box, on.Info().MaxFailedNodes)
				for i := range boxes {
					boxes[i] = open(b, on, 1)
					boxes[i].runPod("web")
				}
				began := time.Now()
				for _, box := range boxes {
					check(b, box.SetHealth(b.Context(), box.Nodes()[0], c.health))
				}
				for _, box := range boxes {
					eventually(b, "the node is tainted", func() bool { return box.hasTaint(c.taint) })
				}
				worst = max(worst, time.Since(began))
			}
			b.ReportMetric(worst.Seconds(), "worst-s")
			b.ReportMetric(worst.Seconds()/c.allowance.Seconds(), "of-allowance")
		})
	}
}
