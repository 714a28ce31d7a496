package report_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

func TestAReportThatIsTooMuchToJudgeIsRefused(t *testing.T) {
	r := reporttest.EveryVerdict()
	h := r.Scenarios[0].History
	h.Pods = slices.Repeat([]judge.Pod{{Label: "web", Versions: h.Pods[0].Versions[:1]}}, 1000)
	for i := range time.Duration(1000) {
		h.Nodes[0].Versions = append(h.Nodes[0].Versions, judge.NodeVersion{At: judge.Interval{From: time.Minute + i, To: time.Minute + i}})
	}
	_, err := report.Read("big.json", strings.NewReader(written(t, r.WriteJSON)))
	if err == nil || !strings.Contains(err.Error(), "big.json: scenario 1") || !strings.Contains(err.Error(), "more than the limit of 500000") {
		t.Errorf("got %v", err)
	}
}
