package conformance

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// InParts returns a [Runner] that gives scenarios with different keys different targets, at most
// parallel at once. play starts one for some of them. After an error no other is started.
func InParts[K comparable](keyOf func(scenario.Scenario) K, parallel int, play func(context.Context, []scenario.Scenario, Options) (Part, error)) Runner {
	return func(ctx context.Context, scenarios []scenario.Scenario, options Options) (*report.Report, error) {
		started, whole := time.Now(), Part{Entries: make([]report.Entry, len(scenarios))}
		var keys []K
		places := map[K][]int{}
		for i, s := range scenarios {
			key := keyOf(s)
			if places[key] == nil {
				keys = append(keys, key)
			}
			places[key] = append(places[key], i)
			whole.Entries[i] = report.Entry{Scenario: s, History: &judge.History{Doubts: []string{notBegun}}}
		}

		var mu sync.Mutex
		ofPart, done := options, 0
		ofPart.Progress = func(event Event) {
			mu.Lock()
			defer mu.Unlock()
			if event.Scenario != "" {
				done++
			}
			if event.Done, event.Total = done, len(scenarios); options.Progress != nil {
				options.Progress(event)
			}
		}
		group, unfailed := errgroup.WithContext(ctx)
		group.SetLimit(parallel)
		for _, key := range keys {
			group.Go(func() error {
				if unfailed.Err() != nil {
					return context.Cause(ctx)
				}
				some := make([]scenario.Scenario, len(places[key]))
				for i, place := range places[key] {
					some[i] = scenarios[place]
				}
				part, err := play(ctx, some, ofPart)
				mu.Lock()
				defer mu.Unlock()
				for i, entry := range part.Entries {
					whole.Info, whole.Entries[places[key][i]] = part.Info, entry
				}
				return err
			})
		}
		err := group.Wait()
		return reportOn(whole, started, options, err)
	}
}
