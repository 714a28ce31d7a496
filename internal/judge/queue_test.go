package judge

import (
	"fmt"
	"testing"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

func TestAQueueExcusesOnlyWhileItLasts(t *testing.T) {
	// 50 evictions are 200 requests: 30 at once, and the rest in 8.5 s. The slack is 1.5 s.
	for name, c := range map[string]struct {
		rate       float64
		more       []string
		crowd, web float64
		want       string
	}{
		"the last in the queue":       {20, []string{web()}, 10.9, 10.9, ""},
		"after the queue":             {20, []string{web()}, 10.9, 11.4, "untolerated"},
		"a history with no rate":      {0, []string{web()}, 5, 5, "untolerated"},
		"a higher rate":               {100, []string{web()}, 1.2, 5, "untolerated"},
		"due while the crowd waits":   {20, []string{web("drain=4")}, 10, 10.9, ""},
		"due once the crowd has gone": {20, []string{web("drain=4")}, 1.2, 10, "toleration-seconds"},
		"early beside a crowd":        {20, []string{web("drain=30")}, 10, 10, "toleration-seconds"},
		"never due beside a crowd":    {20, []string{web("drain")}, 10, 10, "infinite-toleration"},
		"called off in the queue":     {20, []string{web(), untaint("4", "drain")}, 10, 10, ""},
		"called off before its turn":  {20, []string{web("drain=8"), untaint("4", "drain")}, 10, 9, "cancellation"},
	} {
		t.Run(name, func(t *testing.T) {
			steps := []string{c.more[0]}
			for i := range 50 {
				steps = append(steps, fmt.Sprintf("0 createPod: {name: pod-%d}", i))
			}
			h := onPaper(t, append(append(steps, taint("1", "drain")), c.more[1:]...)...)
			h.Conditions.RequestRate = c.rate
			for i := range 50 {
				h.evict(fmt.Sprint("pod-", i), instant(seconds(c.crowd)))
			}
			h.evict("web", instant(seconds(c.web)))
			if result := Judge(h, mustWaive(t, oracle.ProfileStrict)); blamed(result) != c.want {
				t.Errorf("got %q, want %q: %+v", blamed(result), c.want, result.Findings)
			}
		})
	}
}
