package report_test

import (
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

func TestBaseline(t *testing.T) {
	type entries = []report.Entry
	for _, c := range []struct {
		name, profile string
		was, now      entries
		exit, better  int
	}{
		{"same pass", "strict", entries{onTime}, entries{onTime}, 0, 0},
		{"known failure", "strict", entries{stale}, entries{stale}, 0, 0},
		{"fixed", "strict", entries{stale}, entries{onTime}, 0, 1},
		{"new failure", "strict", entries{onTime}, entries{stale}, 1, 0},
		{"fails in a new way", "strict", entries{stale}, entries{early}, 1, 0},
		{"pass became waived", "core", entries{onTime}, entries{stale}, 1, 0},
		{"pass became skipped", "core", entries{onTime}, entries{skipped}, 1, 0},
		{"pass went missing", "core", entries{onTime}, nil, 1, 0},
		{"waived went missing", "core", entries{stale}, nil, 1, 0},
		{"one of two namesakes went missing", "core", entries{onTime, onTime}, entries{onTime}, 1, 0},
		{"failure became skipped", "core", entries{early}, entries{skipped}, 0, 0},
		{"still skipped", "core", entries{skipped}, entries{skipped}, 0, 0},
		{"new scenario fails", "strict", nil, entries{stale}, 1, 0},
		{"new scenario is waived", "core", nil, entries{stale}, 0, 0},
		{"skipped now fails", "core", entries{skipped}, entries{early}, 1, 0},
		{"an inconclusive failure excuses nothing", "core", entries{doubted}, entries{early}, 1, 0},
		{"became inconclusive", "core", entries{onTime}, entries{doubted}, 3, 0},
		{"still inconclusive", "core", entries{doubted}, entries{doubted}, 0, 0},
	} {
		// The baseline's own profile must not matter.
		for _, saved := range []string{"core", "strict"} {
			steady := reporttest.OnTime("steady")
			r := judged(c.profile, append(c.now, steady)...)
			r.Compare("old.json", judged(saved, append(c.was, steady)...))
			if r.ExitStatus() != c.exit || len(r.Baseline.Better) != c.better {
				t.Errorf("%s, saved under %s: exit %d, want %d: %+v", c.name, saved, r.ExitStatus(), c.exit, *r.Baseline)
			}
		}
	}
}

func TestEveryFormatShowsWhatGotWorse(t *testing.T) {
	r := judged("core", onTime)
	r.Compare("old.json", judged("core", onTime, reporttest.OnTime("vanished")))
	for name, write := range formats(r) {
		if out := written(t, write); !strings.Contains(out, "vanished") || !strings.Contains(out, "missing") {
			t.Errorf("%s does not name the missing scenario", name)
		}
	}
}
