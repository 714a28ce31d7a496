package conformance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/bubble"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/target/sim"
	"github.com/evictcheck/evictcheck/pkg/oracle"
	"github.com/evictcheck/evictcheck/reference"
)

// fullUp refuses the first few sandboxes of two nodes.
type fullUp struct {
	target.Target
	refusals *atomic.Int32
}

func (t fullUp) Open(ctx context.Context, nodes int) (target.Sandbox, error) {
	if nodes == 2 && t.refusals.Add(-1) >= 0 {
		return nil, fmt.Errorf("https://me:%s@localhost has no room", "hunter22")
	}
	return t.Target.Open(ctx, nodes)
}

func TestOnlyWhatIsInconclusiveIsTriedAgainAndOnlyOnce(t *testing.T) {
	scenarios, err := catalog.Load([]string{"untolerated-taint", "other-nodes"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for refusals, want := range []string{"pass 1, pass 1", "pass 1, pass 2", "pass 1, inconclusive 2"} {
		var results *report.Report
		var heard []string
		err := bubble.Run(t, reference.Run, bubble.Options{}, func(ctx context.Context, simulated *sim.Target) (err error) {
			full := fullUp{simulated, new(atomic.Int32)}
			full.refusals.Store(int32(refusals))
			results, err = conformance.Run(ctx, full, scenarios, conformance.Options{Profile: oracle.ProfileStrict, Progress: func(e conformance.Event) {
				if e.Scenario != "" {
					heard = append(heard, e.Scenario+" "+string(e.Verdict))
				}
			}})
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range results.Scenarios {
			got = append(got, fmt.Sprint(s.Verdict, " ", s.Attempts))
			if !slices.Contains(heard, s.Name+" "+string(s.Verdict)) || strings.Contains(s.Reason, "hunter22") {
				t.Errorf("%s is %s (%s), and the progress said %q", s.Name, s.Verdict, s.Reason, heard)
			}
		}
		if strings.Join(got, ", ") != want || len(heard) != len(scenarios) {
			t.Errorf("after %d refusals: got %q and heard %q, want %s", refusals, got, heard, want)
		}
	}
}
