package audit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// Defaults are the default tolerations that a report goes by.
type Defaults struct {
	stock.Defaults
	// From is "flag", "pods" or "assumed".
	From string `json:"from"`
}

const (
	fromFlag = "flag"
	fromPods = "pods"
	assumed  = "assumed"
)

// defaultsInForce lets each template's pods cast one vote, so that a large
// workload which sets its own limits cannot outvote the rest. The newest pod breaks a tie.
func (inv *inventory) defaultsInForce(given *stock.Defaults) Defaults {
	if given != nil {
		return Defaults{*given, fromFlag}
	}
	type tally struct {
		votes  int
		newest time.Time
	}
	tallies, voted := map[stock.Defaults]tally{}, map[*brood]bool{}
	best := Defaults{stock.UsualDefaults, assumed}
	var lead tally
	for i := range inv.pods {
		p := &inv.pods[i]
		if !p.admitted || voted[p.brood] {
			continue
		}
		voted[p.brood] = true
		defaults, found := stock.DefaultsIn(*p.tolerations)
		if !found || inv.setsOwnLimits(p.brood) {
			continue
		}
		t := tallies[defaults]
		if t.votes++; p.bound.After(t.newest) {
			t.newest = p.bound
		}
		if tallies[defaults] = t; t.votes > lead.votes || t.votes == lead.votes && t.newest.After(lead.newest) {
			best, lead = Defaults{defaults, fromPods}, t
		}
	}
	return best
}

func (inv *inventory) setsOwnLimits(b *brood) bool {
	owner := nearest(inv.workloadsNamed[b.owner()], b.file.Value())
	return owner != nil && slices.ContainsFunc(owner.Templates, func(t manifest.Template) bool {
		return slices.ContainsFunc(t.Tolerations, func(own corev1.Toleration) bool { return isFailureKey(own.Key) })
	})
}

// tolerationsOf returns those that the pod has, or will have once it is applied.
func (s *survey) tolerationsOf(p *pod) []corev1.Toleration {
	if p.admitted {
		return *p.tolerations
	}
	return s.defaults.Admit(*p.tolerations)
}
