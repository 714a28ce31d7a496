package observe

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/rule"
)

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func between(s Span) string {
	if !s.To.Before(endless) {
		return "from " + moment(s.From) + " on"
	}
	return "between " + moment(s.From) + " and " + moment(s.To)
}

// tell gives a record the verdict on its pod, and the story behind that.
func (l *Ledger) tell(r *Record, t *trial) {
	say := func(format string, args ...any) { r.Story = append(r.Story, fmt.Sprintf(format, args...)) }
	if c := t.outcome.Countdown; c != nil {
		t.tellCountdown(r, *c)
	} else if t.doubt == "" {
		say("%s.", sentence(t.outcome.Why))
	}
	if t.doubt != "" {
		r.Verdict, r.Reason = Unknown, t.doubt
		say("There is no verdict: %s.", t.doubt)
		return
	}
	r.Verdict, r.Findings = OnTime, t.findings
	if f := t.mistimed(); f != nil {
		r.Verdict = Verdict(f.Kind)
	} else if t.queued {
		say("More pods were due than an evictor can evict at %g requests a second, so it had to wait its turn.", l.options.Rate)
	} else if len(t.history.Outages) > 0 {
		say("The evictor's leader changed at %s, which is allowed for.", moment(t.From.Add(t.history.Outages[0].Started)))
	}
	for _, f := range t.findings {
		r.Start = t.From.UTC()
		var names []string
		for _, id := range f.Requirements {
			names = append(names, string(id))
		}
		broke := "It breaks " + strings.Join(names, " and ")
		if f.Requirement.Extended() {
			broke += ", a known fault of Kubernetes"
		}
		if f.Waived {
			broke += " (waived)"
		}
		say("%s. Counting from %s: %s.", broke, moment(t.From), f.Message)
	}
	if r.Reference = l.compare(t); r.Reference != "" {
		say("The reference controller would have %s.", comparisonWords[r.Reference])
	}
}

func (t *trial) tellCountdown(r *Record, c judge.Countdown) {
	r.Taint, r.Toleration = &TaintRecord{Key: c.Taint.Key, Value: c.Taint.Value, Effect: c.Taint.Effect, Device: c.Device}, c.Toleration
	place := "Node " + r.Node
	if c.Device != "" {
		place = "Device " + c.Device
	}
	verb := " had the taint "
	held, _ := t.decisive()
	if held != nil && !held.undated() {
		verb, r.Taint.SetBy, r.Taint.SetAt = " got the taint ", held.by, held.since.shown()
	}
	line := place + verb + (&corev1.Taint{Key: c.Taint.Key, Value: c.Taint.Value, Effect: c.Taint.Effect}).ToString()
	if r.Taint.SetBy != "" {
		line += " from " + r.Taint.SetBy
	}
	if !r.Taint.SetAt.IsZero() {
		line += " at " + moment(r.Taint.SetAt)
	}
	r.Story = append(r.Story, line+".")

	line = "The pod did not tolerate it"
	whose := "its"
	if c.Device != "" {
		whose = "its claim's"
	}
	if c.Toleration != nil {
		length := "forever"
		if s := c.Toleration.TolerationSeconds; s != nil {
			length = fmt.Sprintf("for %ds", *s)
		}
		line = fmt.Sprintf("The pod was allowed to stay %s, through %s %s", length, whose, describe(*c.Toleration))
	}
	switch due := t.From.Add(c.Due.To); {
	case c.Due.To >= rule.Far || !Plausible(due):
		line += ", and was never due"
	case held.undated() && t.bound.To.Before(held.since.To):
		earliest := t.bound.shown()
		if c.Toleration != nil && c.Toleration.TolerationSeconds != nil {
			earliest = earliest.Add(time.Duration(max(*c.Toleration.TolerationSeconds, 0)) * time.Second)
		}
		line += ", so it was due at " + moment(earliest) + " if the taint was there before the pod"
	case c.Due.To-c.Due.From > 2*time.Second:
		r.Deadline = due.UTC().Truncate(time.Second)
		line += ", and the rule makes it due at any time " + between(Span{t.From.Add(c.Due.From), due})
	default:
		r.Deadline = due.UTC().Truncate(time.Second)
		line += ", so it was due at " + moment(due)
	}
	r.Story = append(r.Story, line+".")
}

func describe(t corev1.Toleration) string {
	if t.Key == "" {
		return "catch-all toleration"
	}
	if t.Value == "" {
		return "toleration of " + t.Key
	}
	return "toleration of " + t.Key + cmp.Or(map[corev1.TolerationOperator]string{corev1.TolerationOpGt: ">", corev1.TolerationOpLt: "<"}[t.Operator], "=") + t.Value
}

func sentence(s string) string {
	if s == "" {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}
