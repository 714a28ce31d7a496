package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
)

// spec is a pod template, or a pod that stands for its own.
type spec struct {
	manifest.Template
	// effective are the tolerations that its pods end up with.
	effective []corev1.Toleration
	defaults  stock.Defaults
}

func (s *survey) specOf(t manifest.Template, admitted bool) spec {
	effective := t.Tolerations
	if t.Maker == manifest.Daemon && !admitted {
		effective = stock.ForDaemon(effective)
	}
	if !admitted {
		effective = s.defaults.Admit(effective)
	}
	return spec{t, effective, s.defaults}
}

// findings are those that need no other object.
func (sp spec) findings() []Finding {
	return slices.Concat(sp.checkNodeName(), sp.checkShutdownLoop(), sp.checkOverwritten(), sp.checkOrder(), sp.checkLimits(), sp.checkFailover(), sp.checkKeys())
}

// ledger gives each finding once, for the workload that a user would edit, at the first place that earned it.
type ledger struct {
	findings []Finding
	told     map[ledgerEntry]bool
}

type ledgerEntry struct {
	root           root
	check, message string
}

func (l *ledger) add(r root, place manifest.Place, findings []Finding) {
	for _, f := range findings {
		entry := ledgerEntry{r, f.Check, f.Message}
		if f.Check == evictionLoop.id && !f.note { // each pod would name its own node
			entry.message = ""
		}
		if !l.told[entry] {
			l.told[entry] = true
			l.findings = append(l.findings, f.about(r.ref, place))
		}
	}
}

func (s *survey) workloadFindings() []Finding {
	l := ledger{told: map[ledgerEntry]bool{}}
	pools := poolsOf(slices.Concat(s.nodes, s.nodePools))
	// Owners go first, since theirs is the file to edit.
	for _, owned := range []bool{false, true} {
		for _, o := range s.workloads {
			if owned == (o.Owner != manifest.Ref{}) {
				l.add(s.rootOf(o.Ref, o.Owner, o.Place), o.Place, s.findingsOf(o, pools))
			}
		}
	}
	s.addPodFindings(&l, pools)
	for _, claim := range s.claims {
		l.add(s.rootOf(claim.Ref, manifest.Ref{}, claim.Place), claim.Place, append(checkStrays(claim.Strays), checkClaim(claim.Claim)...))
	}
	s.taintFindings(&l)
	return l.findings
}

func (s *survey) findingsOf(o *manifest.Object, pools []pool) []Finding {
	findings := checkStrays(o.Strays)
	for _, t := range o.Templates {
		sp := s.specOf(t, false)
		loops := sp.checkEvictionLoop(pools)
		if loops == nil && len(s.nodes) == 0 {
			loops = sp.possibleEvictionLoops()
		}
		for _, f := range slices.Concat(sp.findings(), loops, sp.checkAgainstTaints(pools), sp.checkOperators(o.Applied)) {
			if (len(o.Templates) > 1 || t.Bare) && t.Path != "" {
				f.Message = fmt.Sprintf("in %s, %s", t.Path, f.Message)
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// addPodFindings looks at pods too, as their workload may not have been read, and admission may have changed them.
func (s *survey) addPodFindings(l *ledger, pools []pool) {
	type sort struct {
		tolerations *[]corev1.Toleration
		maker       manifest.Maker
		admitted    bool
	}
	known := map[sort][]Finding{}
	for i := range s.pods {
		p := &s.pods[i]
		if p.ended || p.static {
			continue
		}
		// What a custom resource does with a failed pod cannot be told from the pod.
		maker := manifest.Nobody
		if kind := p.ownerKind.Value(); manifest.BuiltIn(kind) || p.isDaemon() {
			maker = manifest.MakerOf(kind)
		}
		sp, key := s.specOf(manifest.Template{Maker: maker, Tolerations: *p.tolerations}, p.admitted), sort{p.tolerations, maker, p.admitted}
		findings, found := known[key]
		if !found {
			findings = slices.Clip(append(sp.findings(), sp.checkAgainstTaints(pools)...))
			known[key] = findings
		}
		if p.unusual != nil {
			findings = append(findings, checkStrays(p.unusual.Strays)...)
		}
		if !p.admitted {
			findings = append(findings, sp.checkOperators(false)...)
		}
		if p.running {
			findings = append(findings, sp.checkUnprotected()...)
		}
		// Where else its replacement may go is unknown, but its own node suits it.
		if node := s.nodeOf(p); node != nil && len(node.Node.Taints) > 0 {
			findings = append(findings, sp.checkEvictionLoop([]pool{{node}})...)
		}
		if len(findings) > 0 {
			l.add(s.rootOf(p.ref(), p.owner(), p.place()), p.place(), findings)
		}
	}
}
