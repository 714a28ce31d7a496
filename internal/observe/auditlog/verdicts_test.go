package auditlog_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/observe"
)

func TestALogProvesWhatItProves(t *testing.T) {
	web := pod{tolerates: 100}
	made := entry(0, "alice", "create", "nodes/worker", 201, "", node("")) + create(web)
	tainted := made + setTaints(10, drain)
	later := entry(400, "alice", "get", "configmaps/x", 200, "", "")
	dated := func(seconds float64) string {
		return `{"key":"drain","effect":"NoExecute","timeAdded":"` + at(seconds) + `"}`
	}
	status := func(seconds float64, taints string) string {
		return entry(seconds, "system:node:worker", "patch", "nodes/worker/status", 200, "", node(taints))
	}
	forced := strings.Replace(pod{tolerates: 100, mark: observe.NodeMark, deleted: 80}.String(), `"deletionGracePeriodSeconds":30`, `"deletionGracePeriodSeconds":0`, 1)
	crowd, crowdGone := "", ""
	for i := range 200 {
		p := pod{name: fmt.Sprint("crowd", i), tolerates: 100}
		crowd, crowdGone = crowd+create(p), crowdGone+evict(140+float64(i)/25, p)
	}
	for name, c := range map[string]struct{ log, want, says string }{
		"on time":             {tainted + evict(110, web), "web taint node-controller on-time same", "from alice at 2026-01-01T00:00:10Z"},
		"early":               {tainted + evict(105, web), "web taint node-controller early toleration-seconds later", "due at 2026-01-01T00:01:50Z"},
		"early, then lifted":  {tainted + evict(50, web) + setTaints(60, ""), "web taint node-controller early toleration-seconds spared", ""},
		"late":                {tainted + evict(150, web), "web taint node-controller late toleration-seconds sooner", ""},
		"no taint at all":     {made + evict(110, web), "web taint node-controller early no-collateral spared", ""},
		"a missed cancelling": {tainted + setTaints(20, "") + evict(110, web), "web taint node-controller early cancellation spared", ""},
		"an edit ignored": {
			tainted + entry(20, "alice", "patch", "pods/web", 200, "", pod{tolerates: 30}.String()) + evict(110, pod{tolerates: 30}),
			"web taint node-controller late toleration-update sooner", "a known fault of Kubernetes (waived)",
		},
		"due, and stayed":             {tainted + later, "web stayed late toleration-seconds sooner", ""},
		"stayed until it was spared":  {tainted + setTaints(200, "") + later, "web stayed late toleration-seconds sooner", ""},
		"stayed until it was deleted": {tainted + remove(200, "bob", web), "web stayed late toleration-seconds sooner; web delete bob", ""},
		"deleted before it was due":   {tainted + remove(50, "bob", web) + later, "web delete bob", ""},
		"spared in time":              {tainted + setTaints(50, "") + later, "", ""},
		"refused, and given up":       {tainted + entry(110, evictor, "delete", "pods/web", 403, "", "") + later, "web stayed late retry sooner", ""},
		"a delete times out, and lands": {
			tainted + entry(110, evictor, "delete", "pods/web", 504, "", "") + entry(112, "system:node:worker", "delete", "pods/web", 200, "", ""), "web taint node-controller on-time same", "",
		},
		"the evictor forces it out": {
			tainted + entry(110, evictor, "delete", "pods/web", 200, `{"gracePeriodSeconds":0}`, forced), "web taint node-controller on-time graceful-deletion same", "",
		},
		"another does, at the same time": {tainted + entry(110, evictor, "delete", "pods/web", 200, `{}`, forced), "web taint node-controller on-time same", ""},
		"a little late":                  {tainted + evict(120, web), "web taint node-controller unknown", "its Lease does not show"},
		"a little late, while leading":   {tainted + renewals(0, 130, "a") + evict(120, web), "web taint node-controller late toleration-seconds sooner", ""},
		"late, on a slow server": {
			tainted + renewals(0, 130, "a") + strings.Replace(evict(115, web), at(115.01), at(117), 1), "web taint node-controller unknown", "took 2s",
		},
		"late for a new leader": {tainted + renewals(0, 100, "a") + renewals(116, 130, "b") + evict(120, web), "web taint node-controller on-time", "leader changed"},
		"counted afresh by a new leader": {
			made + setTaints(10, dated(10)) + renewals(0, 60, "a") + renewals(76, 200, "b") + evict(177, web), "web taint node-controller late time-added sooner", "",
		},
		"a part of the log is missing": {
			tainted + renewals(-100, 60, "a") + renewals(300, 400, "a"), "web stayed unknown", "may lack writes between 2026-01-01T00:01:00Z and 2026-01-01T00:05:00Z",
		},
		"the taint may have come in the missing part": {
			made + renewals(-100, 60, "a") + renewals(300, 500, "a") + evict(450, web), "web taint node-controller unknown", "may lack writes",
		},
		"the pod may have gone in the missing part": {
			made + renewals(-100, 60, "a") + renewals(300, 600, "a") + status(310, "") + setTaints(400, drain), "web stayed unknown", "may lack writes",
		},
		"all is seen again after the missing part": {
			made + renewals(-100, 60, "a") + renewals(300, 600, "a") + status(310, "") + setTaints(400, drain) + evict(500, web), "web taint node-controller on-time same", "",
		},
		"only the delete":                  {evict(110, web), "web taint node-controller unknown", "taints of its node; the audit policy"},
		"the node is seen afterwards":      {evict(110, web) + status(200, dated(10)), "web taint node-controller on-time same", ""},
		"the node has recovered by then":   {evict(110, web) + status(200, ""), "web taint node-controller unknown", "first seen at"},
		"an undated taint from before":     {status(50, drain) + evict(110, web), "web taint node-controller unknown", "no timeAdded"},
		"it outstays one from before":      {status(50, drain) + entry(51, "alice", "patch", "pods/web", 200, "", web.String()) + later, "web stayed late toleration-seconds sooner", ""},
		"early by a taint from before":     {status(50, dated(40)) + evict(110, web), "web taint node-controller unknown", "met before"},
		"the first write sets it, on time": {setTaints(10, drain) + evict(110, web), "web taint node-controller on-time same", ""},
		"the first write sets it, early":   {setTaints(10, drain) + evict(50, web), "web taint node-controller unknown", "may be older"},
		"the first write dates it, early":  {setTaints(10, dated(10)) + evict(50, web), "web taint node-controller early toleration-seconds later", ""},
		"the tainting write is missing":    {made + status(100, drain) + evict(110, web), "web taint node-controller unknown", "changed unseen"},
		"a node's write has no body":       {tainted + entry(50, "bob", "patch", "nodes/worker", 200, "", "") + later, "web stayed unknown", "changed unseen"},
		"a node's write is only a request": {made + entry(10, "bob", "patch", "nodes/worker", 200, `{"spec":{"taints":[`+drain+`]}}`, "") + evict(110, web), "web taint node-controller on-time same", "from bob"},
		"the delete is cut short":          {tainted + status(109, drain) + remove(110, evictor, web)[:480] + "\n" + later, "web taint node-controller unknown", ""},
		"the delete is missing": {
			tainted + entry(111, "system:node:worker", "patch", "pods/web/status", 200, "", pod{tolerates: 100, mark: observe.NodeMark, deleted: 110}.String()),
			"web taint unknown on-time same", "",
		},
		"a mark that was left over": {
			made + entry(5, evictor, "patch", "pods/web/status", 200, "", pod{tolerates: 100, mark: observe.NodeMark}.String()) + remove(6, "bob", pod{tolerates: 100, mark: observe.NodeMark}),
			"web delete bob", "",
		},
		"a drain":          {tainted + entry(50, "bob", "create", "pods/web/eviction", 201, `{}`, "") + remove(60, "system:node:worker", web) + later, "web eviction-api bob", ""},
		"a drain, refused": {made + entry(50, "bob", "create", "pods/web/eviction", 429, `{}`, ""), "", ""},
		"a dry run":        {made + entry(50, "bob", "create", "pods/web/eviction", 201, `{"deleteOptions":{"dryRun":["All"]}}`, ""), "", ""},
		"a preemption":     {made + remove(50, "system:kube-scheduler", web), "web preemption kube-scheduler", ""},
		"the collector":    {made + remove(50, "system:serviceaccount:kube-system:generic-garbage-collector", web), "web garbage-collector generic-garbage-collector", ""},
		"a whole namespace": {
			tainted + entry(50, "bob", "deletecollection", "pods", 200, "", "") + later, "web delete bob", "",
		},
		"a kubelet under pressure": {
			made + entry(50, "system:node:worker", "patch", "pods/web/status", 200, `{"status":{"phase":"Failed","reason":"Evicted"}}`, "") +
				remove(300, "system:serviceaccount:kube-system:pod-garbage-collector", web), "web kubelet worker", "",
		},
		"a name used twice": {
			made + remove(20, "bob", web) + entry(30, "alice", "create", "pods/web", 201, "", pod{uid: "2"}.String()) + remove(40, "carol", pod{uid: "2"}), "web delete bob; web delete carol", "",
		},
		"Metadata alone": {
			entry(10, "alice", "patch", "nodes/worker", 200, "", "") + entry(20, evictor, "delete", "pods/web", 200, "", "") + entry(25, "system:node:worker", "delete", "pods/web", 200, "", ""),
			"web taint node-controller unknown", "--print-policy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if o := why(t, c.log); o.brief() != c.want || !strings.Contains(o.text, c.says) {
				t.Errorf("got %q, want %q and %q:\n%s", o.brief(), c.want, c.says, o.text)
			}
		})
	}
	t.Run("a crowd waits its turn", func(t *testing.T) {
		if o := why(t, made+crowd+setTaints(10, drain)+evict(145, web)+crowdGone); strings.Count(o.brief(), "on-time") != 201 {
			t.Error(o.brief())
		}
		if o := why(t, made+crowd+setTaints(10, drain)+evict(200, web)+crowdGone); !strings.HasSuffix(o.brief(), "web taint node-controller late toleration-seconds sooner") {
			t.Error(o.brief())
		}
	})
}

func TestARealLog(t *testing.T) {
	o := why(t, recorded(t))
	for _, want := range []string{
		"nginx taint evictcheck-subject late toleration-update sooner", "web stayed late retry sooner",
		"impatient taint evictcheck-subject on-time same", "train taint evictcheck-subject on-time same", "defaults delete evictcheck-harness",
	} {
		if !strings.Contains(o.brief(), want) {
			t.Errorf("no %q in %s", want, o.brief())
		}
	}
	if len(o.loops) != 1 || o.loops[0].Namespace != "loop-finite-toleration" || o.loops[0].Pods < 3 {
		t.Errorf("the loops are %+v", o.loops)
	}
}

func TestFilters(t *testing.T) {
	log := create(pod{}) + create(pod{name: "db"}) + remove(10, "bob", pod{}) + remove(20, "bob", pod{name: "db"})
	for want, filters := range map[string][]observe.Filter{
		"web delete bob":                {{Pod: "web"}, {Pod: "app/web"}, {Until: epoch.Add(15 * time.Second)}},
		"db delete bob":                 {{Since: epoch.Add(15 * time.Second)}},
		"web delete bob; db delete bob": {{Node: "worker"}},
		"":                              {{Node: "other"}, {Pod: "other/web"}},
	} {
		for _, filter := range filters {
			if o, err := judgeAll(t, observe.Options{Filter: filter}, log); err != nil || o.brief() != want {
				t.Errorf("%+v: got %q, %v", filter, o.brief(), err)
			}
		}
	}
}

func TestADump(t *testing.T) {
	terminating, err := os.ReadFile("testdata/already-evicted.yaml")
	must(t, err)
	list := func(items ...string) string {
		return "{\n  \"apiVersion\": \"v1\",\n  \"items\": [" + strings.Join(items, ",") + "],\n  \"kind\": \"List\"\n}\n"
	}
	event := func(seconds float64, name, message string) string {
		return `{"kind":"Event","metadata":{"name":"e"},"involvedObject":{"kind":"Pod","namespace":"app","name":"` + name + `"},"reason":"TaintManagerEviction","message":"` +
			message + `","source":{"component":"taint-controller"},"lastTimestamp":"` + at(seconds) + `"}`
	}
	dated := node(`{"key":"drain","effect":"NoExecute","timeAdded":"` + at(10) + `"}`)
	for name, c := range map[string]struct{ dump, want, says string }{
		"an undated taint": {string(terminating), "web-1-a taint unknown unknown", "special=true:NoExecute.\n      The pod was allowed to stay for 600s, through its catch-all toleration"},
		"saved with CR":    {strings.ReplaceAll(string(terminating), "\n", "\r"), "web-1-a taint unknown unknown", ""},
		"a dated one":      {list(pod{tolerates: 100, mark: observe.NodeMark, deleted: 110}.String(), dated), "web taint unknown on-time same", "2026-01-01T00:01:50Z  app/web"},
		"only its Event says why": {
			list(event(110, "web", "Marking for deletion Pod app/web"), pod{tolerates: 100, deleted: 110}.String(), dated), "web taint taint-controller on-time same", "",
		},
		"only its Event is left":  {list(event(110, "web", "Marking for deletion Pod app/web")), "web taint taint-controller unknown", ""},
		"its name is taken again": {list(event(-50, "web", "Marking for deletion Pod app/web"), pod{}.String(), node("")), "web taint taint-controller unknown", ""},
		"called off":              {list(event(110, "web", "Cancelling deletion of Pod app/web")), "", ""},
		"overdue":                 {list(pod{tolerates: 100}.String(), dated, event(900, "db", "")), "web stayed unknown", "so it was due at 2026-01-01T00:01:50Z"},
		"not yet due":             {list(pod{tolerates: 100}.String(), dated, event(50, "db", "")), "", ""},
		"empty":                   {list(), "", "none"},
	} {
		t.Run(name, func(t *testing.T) {
			if o := why(t, c.dump); o.brief() != c.want || !strings.Contains(o.text, c.says) {
				t.Errorf("got %q, want %q and %q:\n%s", o.brief(), c.want, c.says, o.text)
			}
		})
	}
}

func TestNamesStayText(t *testing.T) {
	o := why(t, strings.Replace(entry(2, "EVIL", "delete", "pods/db", 200, "", ""), "EVIL", `<script>\u001b[2J\n`, 1))
	if strings.ContainsAny(o.text+o.json, "\x1b") || !strings.Contains(o.text, `<script>\x1b[2J\n`) {
		t.Errorf("%q", o.text)
	}
}
