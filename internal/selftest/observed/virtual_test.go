package observed_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/live"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/internal/target/sim/kube"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// On sim the watch borrows the subject's connection, so the scenarios that disturb that are left to envtest. No machine is too busy for the rest.
func TestTheCatalogIsWatchedInVirtualTime(t *testing.T) {
	scenarios, err := catalog.Builtin()
	must(t, err)
	var all report.Report
	var records []observe.Record
	for _, s := range scenarios {
		if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
			return scenario.Is[scenario.RestartController](step) || scenario.Is[scenario.WatchFault](step) || scenario.Is[scenario.WriteFault](step)
		}) {
			continue
		}
		configs, one := make([]*rest.Config, 0, 1), []scenario.Scenario{s}
		evictors := func(ctx context.Context, own *rest.Config) error {
			configs = append(configs, own)
			return kube.Evictors(ctx, own)
		}
		var watched *observe.Results
		run, err := bubble.Get(t, evictors, bubble.Options{For: one, Limited: true, Devices: true}, func(ctx context.Context, cluster *sim.Target) (*report.Report, error) {
			time.Sleep(time.Second)
			watcher, err := live.Start(ctx, configs[0], live.Options{Options: observe.Options{Waivers: core()}})
			if err != nil {
				return nil, err
			}
			watching, stop := context.WithCancel(ctx)
			done := make(chan *observe.Results)
			go func() { done <- watcher.Run(watching) }()
			defer func() { stop(); watched = <-done }()
			return conformance.Run(ctx, cluster, one, conformance.Options{Profile: oracle.ProfileCore, Waivers: core()})
		})
		must(t, err)
		// Each cluster counts its UIDs from the same start.
		for _, r := range recordsOf(t, watched) {
			r.UID = s.Name + r.UID
			records = append(records, r)
		}
		if h := run.Scenarios[0].History; h != nil {
			for i := range h.Pods {
				h.Pods[i].UID = s.Name + h.Pods[i].UID
			}
		}
		all.Scenarios = append(all.Scenarios, run.Scenarios...)
	}
	t.Log("run:", all.Totals())
	compare(t, "watch", &all, records)
}
