package observed_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/auditlog"
	"github.com/evictcheck/evictcheck/internal/observe/live"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	watchUser = "system:serviceaccount:evictcheck:evictcheck-watch"
	lease     = "kube-system/kube-controller-manager"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func core() judge.Waivers {
	waivers, _ := judge.NewWaivers(oracle.ProfileCore, nil, nil)
	return waivers
}

// plane is a real control plane that logs by the shipped policy, and is watched with the shipped role.
type plane struct {
	*envtest.Target
	log     string
	options observe.Options
	// finish ends the watch.
	finish func() []observe.Record
}

func startPlane(t *testing.T) *plane {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	dir := t.ArtifactDir() // -artifacts keeps the log
	p, policy := &plane{log: filepath.Join(dir, "audit.log")}, filepath.Join(dir, "policy.yaml")
	must(t, os.WriteFile(policy, []byte(auditlog.Policy+"  - level: Metadata\n    users: ['"+watchUser+"']\n"), 0o600))
	var err error
	p.Target, err = launch.Envtest(t.Context(), assets.Options{}, envtest.Options{
		APIServerArgs: []string{"--audit-policy-file=" + policy, "--audit-log-path=" + p.log, "--audit-log-maxsize=1000"},
	})
	must(t, err)
	t.Cleanup(func() { must(t, launch.Close(p.Target)) })

	documents := strings.Split(live.RBAC, "\n---\n")
	var role rbacv1.ClusterRole
	var binding rbacv1.ClusterRoleBinding
	must(t, yaml.UnmarshalStrict([]byte(documents[1]), &role))
	must(t, yaml.UnmarshalStrict([]byte(documents[2]), &binding))
	_, err = p.Client().RbacV1().ClusterRoles().Create(t.Context(), &role, metav1.CreateOptions{})
	must(t, err)
	_, err = p.Client().RbacV1().ClusterRoleBindings().Create(t.Context(), &binding, metav1.CreateOptions{})
	must(t, err)
	config, _, err := p.AddUser(watchUser)
	must(t, err)

	p.options = observe.Options{Waivers: core(), Rate: p.Info().Rate()}
	ctx, stop := context.WithCancel(t.Context())
	watcher, err := live.Start(ctx, config, live.Options{Options: p.options, Lease: lease, Note: func(note string) { t.Log(note) }})
	must(t, err)
	done := make(chan *observe.Results)
	go func() { done <- watcher.Run(ctx) }()
	p.finish = sync.OnceValue(func() []observe.Record {
		stop()
		return recordsOf(t, <-done)
	})
	t.Cleanup(func() { p.finish() })
	return p
}

func recordsOf(t testing.TB, results *observe.Results) (records []observe.Record) {
	defer results.Close()
	must(t, results.Unfinished)
	must(t, results.Each(func(r observe.Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}

// entries returns the log's lines, each with its members.
func (p *plane) entries(t *testing.T) (entries []map[string]json.RawMessage) {
	text, err := os.ReadFile(p.log)
	must(t, err)
	for line := range bytes.Lines(text) {
		if entry := (map[string]json.RawMessage{}); json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// why reads the log, less those members of each entry.
func (p *plane) why(t *testing.T, without ...string) []observe.Record {
	var text bytes.Buffer
	for _, entry := range p.entries(t) {
		for _, name := range without {
			delete(entry, name)
		}
		must(t, json.NewEncoder(&text).Encode(entry))
	}
	reader := auditlog.Reader{Lease: lease}
	defer reader.Close()
	must(t, reader.Read("audit.log", &text))
	results, err := reader.Judge(t.Context(), p.options)
	must(t, err)
	return recordsOf(t, results)
}

// checkOnlyRead holds the watch to its promise. An API server that has just started refuses everyone for a moment.
func (p *plane) checkOnlyRead(t *testing.T, restarted bool) {
	verbs := map[string]int{}
	for _, entry := range p.entries(t) {
		if !bytes.Contains(entry["user"], []byte(watchUser)) {
			continue
		}
		verb := strings.Trim(string(entry["verb"]), `"`)
		if verbs[verb]++; !slices.Contains([]string{"get", "list", "watch"}, verb) || !restarted && bytes.Contains(entry["responseStatus"], []byte(`"code":403`)) {
			t.Errorf("watch sent %s %s, and got %s", verb, entry["requestURI"], entry["responseStatus"])
		}
	}
	if t.Log("entries for the requests of watch:", verbs); verbs["list"] == 0 || verbs["watch"] == 0 {
		t.Error("the log does not show the watch")
	}
}

func (p *plane) playAndCompare(t *testing.T, scenarios []scenario.Scenario) {
	run, err := conformance.Run(t.Context(), p.Target, scenarios, conformance.Options{Profile: oracle.ProfileCore, Waivers: core()})
	must(t, err)
	if t.Log("run:", run.Totals()); run.Totals().Inconclusive*10 > len(scenarios) {
		t.Errorf("run judged too little to compare with, as on a machine that is too busy: %s", run.Gaps()[0].Reason)
	}
	compare(t, "watch", run, p.finish())
	whole := p.why(t)
	compare(t, "why", run, whole)
	p.checkOnlyRead(t, false)

	for level, without := range map[string][]string{"Request": {"responseObject"}, "Metadata": {"requestObject", "responseObject"}} {
		evictions := 0
		for _, r := range p.why(t, without...) {
			if r.Verdict != "" && r.Verdict != observe.Unknown || len(r.Findings) > 0 || r.Stayed() || r.Taint != nil {
				t.Errorf("at the level %s, why claims %+v", level, r)
			}
			if r.Cause != observe.ByTaint {
				continue
			}
			evictions++
			i := slices.IndexFunc(whole, func(w observe.Record) bool {
				return w.Namespace == r.Namespace && w.Name == r.Name && !w.Stayed() && w.At.Sub(r.At).Abs() < time.Second
			})
			// Of two deletes that were under way together, only their replies say which came first.
			if i < 0 || whole[i].Cause != r.Cause && !p.deletesOverlap(t, r) {
				t.Errorf("at the level %s, why claims an eviction that the whole log does not show: %+v", level, r)
			}
		}
		t.Logf("why at the level %s: %d evictions for a taint, none with a verdict", level, evictions)
	}
}

// deletesOverlap reports whether two users' deletes of the pod were both taken, and neither had ended when the other began.
func (p *plane) deletesOverlap(t *testing.T, r observe.Record) bool {
	var earlier []map[string]json.RawMessage
	for _, e := range p.entries(t) {
		if string(e["verb"]) != `"delete"` || !bytes.Contains(e["requestURI"], []byte(r.Namespace+"/pods/"+r.Name)) || !bytes.Contains(e["responseStatus"], []byte("200")) {
			continue
		}
		for _, other := range earlier { // Entries are written as they end, and their times sort as text.
			if !bytes.Equal(other["user"], e["user"]) && bytes.Compare(e["requestReceivedTimestamp"], other["stageTimestamp"]) < 0 {
				return true
			}
		}
		earlier = append(earlier, e)
	}
	return false
}

// compare requires of each pod the findings that run gave, or a stated reason for none.
func compare(t *testing.T, reader string, run *report.Report, records []observe.Record) {
	names := func(findings []judge.Finding, label string) (all []string) {
		for _, f := range findings {
			if label == "" || slices.Contains(f.Pods(), label) && f.Kind != judge.Fed && f.Kind != judge.StayedDown {
				all = append(all, string(f.Requirement)+" "+string(f.Kind))
			}
		}
		return all
	}
	var pods, decided, soundPods, soundDecided, found int
	judged := map[string]bool{}
	for _, s := range run.Scenarios {
		if s.History == nil || s.Verdict == judge.Inconclusive {
			continue
		}
		for i, pod := range s.History.Pods {
			judged[pod.UID] = true
			var got, story []string
			unknown, evicted := false, false
			for _, r := range records {
				if r.UID == pod.UID {
					got, story = append(got, names(r.Findings, "")...), append(story, r.Story...)
					unknown, evicted = unknown || r.Verdict == observe.Unknown && r.Reason != "", evicted || r.Cause == observe.ByTaint
				}
			}
			// A DaemonSet's own controller may get there first.
			raced := slices.ContainsFunc(s.History.Workloads, func(w judge.Workload) bool { return w.Name == pod.Workload && w.DaemonSet })
			byEvictor := !raced && s.Pods[i].EvictedAt != nil && slices.ContainsFunc(pod.Versions, func(v judge.PodVersion) bool { return strings.HasSuffix(v.DisruptionReason, "TaintManager") })
			if want := names(s.Findings, pod.Label); !unknown && (!slices.Equal(got, want) || byEvictor && !evicted) {
				t.Errorf("%s, pod %s: run found %q, and %s %q: %q", s.Name, pod.Label, want, reader, got, story)
			}
			sound := len(s.History.WatchFaults)+len(s.History.WriteFaults) == 0
			if pods, found = pods+1, found+len(got); !unknown {
				decided++
			}
			if sound && unknown {
				t.Logf("%s: %s, pod %s: %s", reader, s.Name, pod.Label, story[len(story)-1])
			} else if sound {
				soundDecided++
			}
			if sound {
				soundPods++
			}
		}
	}
	// The rest are canaries, and the pods of attempts that run threw away. Those may well have been kept waiting, but none went early.
	for _, r := range records {
		if r.Broke() && !judged[r.UID] {
			if t.Logf("%s: %s/%s, which run did not judge: %q", reader, r.Namespace, r.Name, r.Story); r.Verdict != observe.Late {
				t.Fail()
			}
		}
	}
	t.Logf("%s: %d of %d pods decided, with %d findings; on a sound link, %d of %d", reader, decided, pods, found, soundDecided, soundPods)
	if soundDecided*10 < soundPods*9 {
		t.Errorf("%s decided under 90%% of the pods on a sound link", reader)
	}
}

func TestTheCatalogIsJudgedAsRunJudgesIt(t *testing.T) {
	if os.Getenv("EVICTCHECK_TEST_OBSERVED") == "" {
		t.Skip("takes three minutes; make test-observed runs it")
	}
	scenarios, err := catalog.Builtin()
	must(t, err)
	startPlane(t).playAndCompare(t, scenarios)
}

func TestAWatchOutlivesTheAPIServer(t *testing.T) {
	p := startPlane(t)
	ctx, client := t.Context(), p.Client().CoreV1()
	box, err := p.Open(ctx, 1)
	must(t, err)
	must(t, p.RestartAPIServer(ctx))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.PodSpec{NodeName: box.Nodes()[0]}}
	box.Shape(&pod.ObjectMeta, &pod.Spec)
	time.Sleep(7 * time.Second) // The longest pause between two tries, and a round.
	_, err = client.Pods(box.Namespace()).Create(ctx, pod, metav1.CreateOptions{})
	must(t, err)
	// The controller manager backs off for longer than this test lasts, so the test does the evictor's work.
	_, err = client.Nodes().Patch(ctx, pod.Spec.NodeName, "application/merge-patch+json", []byte(`{"spec":{"taints":[{"key":"drain","effect":"NoExecute"}]}}`), metav1.PatchOptions{})
	must(t, err)
	mark := `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}`
	_, _ = client.Pods(box.Namespace()).Patch(ctx, "web", "application/strategic-merge-patch+json", []byte(mark), metav1.PatchOptions{}, "status") // The evictor may be first.
	_ = client.Pods(box.Namespace()).Delete(ctx, "web", metav1.DeleteOptions{})

	for reader, records := range map[string][]observe.Record{"watch": p.finish(), "why": p.why(t)} {
		i := slices.IndexFunc(records, func(r observe.Record) bool { return r.Name == "web" })
		if i < 0 || records[i].Cause != observe.ByTaint || records[i].Verdict != observe.OnTime {
			t.Errorf("%s says %+v", reader, records)
		}
	}
	p.checkOnlyRead(t, true)
}
