package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// askingTime bounds the wait for Kubernetes' answers. A failure that comes later goes without one.
const askingTime = 20 * time.Second

// AskKubernetes has each scenario that failed played on a release of Kubernetes, and notes whether that does the same.
func (r *Report) AskKubernetes(release string, play func(scenario.Scenario) (judge.History, error)) {
	if r.Target == target.Sim && r.Subject() == target.Kubernetes {
		return
	}
	started := time.Now()
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		var steps scenario.Scenario
		if s.Verdict != judge.Fail || time.Since(started) > askingTime || json.Unmarshal(s.Scenario, &steps) != nil {
			continue
		}
		history, err := play(steps)
		if err != nil {
			continue
		}
		stock := Result{History: &history}
		stock.judge(judge.Waivers{})
		does := "does not do this"
		switch broke := stock.Broke(); {
		case !stock.judged():
			continue
		case !slices.ContainsFunc(s.failed(), func(id oracle.Requirement) bool { return !slices.Contains(broke, id) }):
			does = "breaks " + join(s.failed()) + " here too"
		case len(broke) > 0:
			does += ", but breaks " + join(broke)
		}
		s.Kubernetes = fmt.Sprintf("Stock Kubernetes %s, played on sim, %s.", release, does)
	}
}
