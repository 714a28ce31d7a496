package runner

import (
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// Waves are lined up and paced for scenarios as they are written, so a stretched run has the same
// waves as any other. Only then are the timetable, and each scenario that a player is handed, stretched.

func (o Options) stretched(d time.Duration) time.Duration { return d * time.Duration(o.Stretch) }

// patience is the greatest slack.
func (o Options) patience() time.Duration { return max(o.stretched(judge.MaxSlack), o.Slack) }

// stretchAllowances leaves a node grace period that the target states, which is a setting and takes no longer on a slow machine.
func (r *Runner) stretchAllowances() {
	o, info := &r.options, &r.info
	o.Stretch = max(o.Stretch, 1)
	o.Slack, o.StartupTimeout = o.stretched(o.Slack), o.stretched(o.StartupTimeout)
	info.NotReadyAllowance = o.stretched(info.NotReadyAllowance)
	info.SilentAllowance = info.NodeGracePeriod + o.stretched(info.SilentAllowance-info.NodeGracePeriod)
}

func (e entrant) stretched(o Options) entrant {
	if o.Stretch > 1 {
		e.slack = o.stretched(e.slack)
		e.forecast = judge.Schedule(e.Scenario.Stretched(o.Stretch), e.slack)
	}
	return e
}
