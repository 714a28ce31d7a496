// Package reporttest makes small runs for the tests of what reads and writes reports.
package reporttest

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// Markup is text that means something to HTML, XML, Markdown, shells and terminals.
const Markup = `</title></text><script>document.title="x"</script><img src=x> ]]> &amp; <!-- | '" ` + "`a` \x1b[31mred\x07\u009b2J\u202e\x00"

// Run describes a run of Kubernetes 1.34.3 under a profile.
func Run(profile string, waive ...oracle.Requirement) report.Run {
	waivers, err := judge.NewWaivers(profile, waive, nil)
	if err != nil {
		panic(err)
	}
	return report.Run{
		Info: target.Info{Name: "envtest", KubernetesVersion: "v1.34.3", Components: target.Components{
			TaintEviction: "kubernetes", NodeLifecycle: "kubernetes", DaemonSet: "kubernetes", Admission: "kubernetes",
		}},
		Profile: profile, Waivers: waivers, Command: []string{"evictcheck", "run", "--profile", profile},
		Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Took: 31 * time.Second, ToolVersion: "v0.1.0",
	}
}

// OnTime keeps toleration-update.
func OnTime(name string) report.Entry { return Shortened(name, 11200*time.Millisecond) }

// Stale breaks toleration-update, an extended requirement, as Kubernetes does.
func Stale(name string) report.Entry { return Shortened(name, 21200*time.Millisecond) }

// Early breaks toleration-seconds, a core requirement.
func Early(name string) report.Entry { return Shortened(name, 2500*time.Millisecond) }

// Doubted would fail, but is inconclusive.
func Doubted(name, doubt string) report.Entry {
	e := Early(name)
	e.History.Doubts, e.Attempts = []string{doubt}, 2
	return e
}

// Skipped did not run.
func Skipped(name, reason string) report.Entry {
	return report.Entry{Scenario: OnTime(name).Scenario, Skipped: reason}
}

// Shortened is a pod whose toleration goes from 20s to 10s at 4s, so that it is due at 11s.
func Shortened(name string, evicted time.Duration) report.Entry {
	const s = time.Second
	at := func(d time.Duration) judge.Interval { return judge.Interval{From: d, To: d + 10*time.Millisecond} }
	tolerate := func(key string, seconds int64) corev1.Toleration {
		return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}
	}
	asked := func(seconds int64) []corev1.Toleration { return []corev1.Toleration{tolerate("drain", seconds)} }
	version := func(d time.Duration, seconds int64) judge.PodVersion {
		admitted := append(asked(seconds), tolerate(corev1.TaintNodeNotReady, 300), tolerate(corev1.TaintNodeUnreachable, 300))
		return judge.PodVersion{At: at(d), Actor: judge.Actor{ByStep: true}, Node: "worker", Phase: corev1.PodRunning, Tolerations: admitted}
	}
	versions := []judge.PodVersion{version(0, 20)}
	if evicted > 4*s {
		versions = append(versions, version(4*s, 10))
	}
	last := versions[len(versions)-1]
	last.At, last.ByStep, last.Deleting, last.DisruptionTarget = at(evicted), false, true, true

	sc := scenario.Scenario{
		Name: name, Description: "A patch lowers tolerationSeconds while the countdown runs.", Until: 24 * s,
		Links: []string{"https://github.com/kubernetes/kubernetes/issues/108982"},
		Steps: []scenario.Step{
			{At: 0, Action: scenario.CreatePod{Name: "nginx", Node: "worker", Tolerations: asked(20)}},
			{At: s, Action: scenario.AddTaint{Node: "worker", Taint: scenario.Taint{Key: "drain", Effect: corev1.TaintEffectNoExecute}}},
			{At: 4 * s, Action: scenario.SetTolerations{Pod: "nginx", Tolerations: asked(10)}},
		},
	}
	h := &judge.History{
		Until: sc.Until, End: sc.Until,
		Conditions: judge.Conditions{Slack: 1500 * time.Millisecond, DisruptionCondition: true},
		Nodes: []judge.Node{{Name: "worker", Versions: []judge.NodeVersion{
			{At: at(s), Actor: judge.Actor{ByStep: true}, Taints: []judge.Taint{{Key: "drain", Effect: corev1.TaintEffectNoExecute}}},
		}}},
		Pods: []judge.Pod{{Label: "nginx", Name: "nginx", Requested: asked(20), Versions: append(versions, last)}},
	}
	for _, step := range sc.Steps {
		h.Steps = append(h.Steps, judge.StepRecord{Kind: step.Action.Kind(), Planned: step.At, At: at(step.At)})
	}
	return report.Entry{Scenario: sc, History: h, Attempts: 1}
}

// EveryVerdict is a report under the core profile with one scenario of each verdict.
func EveryVerdict() *report.Report {
	return report.New(Run(oracle.ProfileCore), []report.Entry{
		OnTime("on-time"), Stale("stale"), Early("early"),
		Doubted("doubted", "the watch broke"), Skipped("restart", "the subject cannot be restarted"),
	})
}

// WithMarkup is a report with [Markup] wherever a user or a cluster can put text.
func WithMarkup() *report.Report {
	run := Run(oracle.ProfileStrict)
	run.Info.Cluster, run.Info.KubernetesVersion, run.Info.Components.TaintEviction = Markup, Markup, Markup
	run.Command, run.ToolVersion = []string{"evictcheck", Markup}, Markup
	failed := Stale(Markup)
	failed.Scenario.Description, failed.Scenario.Links = Markup, []string{Markup, "javascript:void(0)"}
	failed.History.Pods[0].Label = Markup
	taints := &failed.History.Nodes[0].Versions[0].Taints
	*taints = append(*taints, judge.Taint{Key: Markup, Effect: corev1.TaintEffectNoSchedule})
	return report.New(run, []report.Entry{failed, Doubted("doubted", Markup), Skipped("skipped", Markup)})
}
