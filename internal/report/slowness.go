package report

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

// slowness matches the reasons for an inconclusive verdict that more time would take away.
var slowness = regexp.MustCompile(`too slow|ran \S+ late|a stall called for|stalled:|too thin|fell behind|took over|sent no heartbeat|not known to be up|never started`)

// StretchAdvice suggests a greater --stretch if slowness cost a verdict, and is otherwise "".
func (r *Report) StretchAdvice() string {
	now := max(r.Stretch, 1)
	if now >= scenario.MaxStretch || !slices.ContainsFunc(r.Scenarios, func(s Result) bool {
		return s.Verdict == judge.Inconclusive && slowness.MatchString(s.Reason)
	}) {
		return ""
	}
	return fmt.Sprintf("Some scenarios are inconclusive because things were slow; evictcheck run --stretch %d gives everything more time.", min(3*now, scenario.MaxStretch))
}
