package history

import (
	"cmp"
	"fmt"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
)

// Measurement is what probes say of the machine.
type Measurement struct {
	Slack time.Duration
	Doubt string
	// needed is the slack before its bounds, or a fixed one, are applied.
	needed time.Duration
}

// Measure reads the probes among the events. A fixed slack, if not 0, wins over the one that they call for.
// The bounds are lengthened by a stretch.
func Measure(events []Event, fixed time.Duration, stretch int) Measurement {
	factor := time.Duration(max(stretch, 1))
	least, most := factor*judge.MinSlack, factor*judge.MaxSlack
	var m Measurement
	var worst time.Duration
	for _, e := range events {
		if probe, ok := e.What.(Probe); ok {
			worst = max(worst, probe.Delay)
			m.needed = judge.SlackFor(worst).Round(100 * time.Millisecond)
			if probe.Err != nil {
				m.Doubt = "the API server failed a probe: " + probe.Err.Error()
			}
		}
	}
	if m.Doubt == "" && worst > max(most, fixed) {
		m.Doubt = fmt.Sprintf("the machine was too slow: a write took %s to reach the watch", worst.Round(100*time.Millisecond))
	}
	m.Slack = cmp.Or(fixed, min(max(m.needed, least), most))
	return m
}
