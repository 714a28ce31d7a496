package onkind

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/fuzzing/hunt"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// The first wave has a shutdown, and there is time to begin more.
func TestHunt(t *testing.T) {
	needsKind(t)
	name := "test-" + sandbox.NewRunID()
	factor, err := strconv.Atoi(stretch)
	must(t, err)
	duration := (2 * time.Minute * time.Duration(factor)).String()
	c := command(append([]string{"fuzz", "--controller", "reference", "--profile", "strict", "--seed", "1", "--duration", duration, "--out", "reports/hunt", "-o", "json"},
		onKind(t, name, "reference.yaml")...)...)
	out, err := c.Output()
	if t.Logf("%s", out); err != nil {
		t.Errorf("%s: %v", c, err)
	}
	var result hunt.Result
	must(t, json.Unmarshal(out, &result))
	if result.Exercised[oracle.ShutdownLoop] == 0 || result.Judged() < 2 {
		t.Errorf("of %d scenarios that were judged, %d had a shutdown", result.Judged(), result.Exercised[oracle.ShutdownLoop])
	}
	requireGone(t, name)
}
