package auditlog_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/auditlog"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const (
	lease   = "kube-system/kube-controller-manager"
	evictor = "system:serviceaccount:kube-system:node-controller"
	// secret is in every part of an entry that must never be shown.
	secret = "hunter2"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) string {
	return epoch.Add(time.Duration(seconds * float64(time.Second))).Format(time.RFC3339Nano)
}

// entry is a request as an API server logs it. Its path is like "pods/web/status".
func entry(seconds float64, user, verb, path string, code int, request, response string) string {
	parts, namespace := append(strings.Split(path, "/"), "", ""), "app"
	switch parts[0] {
	case "nodes":
		namespace = ""
	case "leases":
		namespace = "kube-system"
	}
	bodies := ""
	if request != "" {
		bodies += `"requestObject":` + request + ","
	}
	if response != "" {
		bodies += `"responseObject":` + response + ","
	}
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","stage":"ResponseComplete","requestURI":"/api/v1/%s?token=%s","verb":%q,`+
		`"user":{"username":%q,"extra":{"key":[%[2]q]}},"userAgent":"agent/%[2]s","objectRef":{"resource":%[5]q,"namespace":%q,"name":%q,"subresource":%q},`+
		`"responseStatus":{"code":%d,"message":%[2]q},%[10]s"requestReceivedTimestamp":%q,"stageTimestamp":%q}`+"\n",
		path, secret, verb, user, parts[0], namespace, parts[1], parts[2], code, bodies, at(seconds), at(seconds+0.01))
}

// pod is on the node "worker" from 1s, and tolerates the taint "drain" for that many seconds.
type pod struct {
	name, uid, mark, status string
	tolerates               int
	deleted                 float64
}

func (p pod) String() string {
	meta, conditions := "", `{"type":"PodScheduled","status":"True","lastTransitionTime":"`+at(1)+`"}`
	if p.deleted > 0 {
		meta = `,"deletionGracePeriodSeconds":30,"deletionTimestamp":"` + at(float64(int(p.deleted))+30) + `"`
	}
	if p.mark != "" {
		conditions += `,{"type":"DisruptionTarget","status":"True","reason":"` + p.mark + `","message":"` + secret + `"}`
	}
	if p.name == "" {
		p.name = "web"
	}
	if p.status == "" {
		p.status = `"phase":"Running"`
	}
	return fmt.Sprintf(`{"kind":"Pod","metadata":{"name":%q,"namespace":"app","uid":"%[1]s%s","creationTimestamp":%q,"annotations":{"key":%q}%s},`+
		`"spec":{"nodeName":"worker","terminationGracePeriodSeconds":30,"containers":[{"env":[{"name":"KEY","value":%[4]q}]}],`+
		`"tolerations":[{"key":"drain","operator":"Exists","effect":"NoExecute","tolerationSeconds":%[6]d}]},"status":{%s,"conditions":[%s]}}`,
		p.name, p.uid, at(1), secret, meta, p.tolerates, p.status, conditions)
}

func node(taints string) string {
	return `{"kind":"Node","metadata":{"name":"worker"},"spec":{"taints":[` + taints + `]},"status":{"conditions":[{"type":"Ready","status":"True","message":"` + secret + `"}]}}`
}

const drain = `{"key":"drain","effect":"NoExecute"}`

func setTaints(seconds float64, taints string) string {
	return entry(seconds, "alice", "patch", "nodes/worker", 200, `{"spec":{"taints":[`+taints+`]}}`, node(taints))
}

func create(p pod) string {
	return entry(1, "alice", "create", "pods/"+p.nameOrWeb(), 201, "", p.String())
}

func (p pod) nameOrWeb() string {
	if p.name == "" {
		return "web"
	}
	return p.name
}

func remove(seconds float64, user string, p pod) string {
	p.deleted = seconds
	return entry(seconds, user, "delete", "pods/"+p.nameOrWeb(), 200, "", p.String())
}

func evict(seconds float64, p pod) string {
	p.mark = observe.NodeMark
	return entry(seconds-0.02, evictor, "patch", "pods/"+p.nameOrWeb()+"/status", 200, "", p.String()) + remove(seconds, evictor, p)
}

// renewals are those of the evictor's Lease.
func renewals(from, to float64, holder string) (log string) {
	for ; from <= to; from += 2 {
		log += entry(from, "system:kube-controller-manager", "update", "leases/kube-controller-manager", 200, `{"spec":{"holderIdentity":"`+holder+`"}}`, "")
	}
	return log
}

// outcome is all that why makes of some input.
type outcome struct {
	records    []observe.Record
	loops      []observe.Loop
	notes      []string
	text, json string
}

func judgeAll(t testing.TB, options observe.Options, inputs ...string) (o outcome, err error) {
	options.Waivers, _ = judge.NewWaivers(oracle.ProfileCore, nil, nil)
	reader := auditlog.Reader{Lease: lease, Note: func(note string) { o.notes = append(o.notes, note) }}
	defer reader.Close()
	for i, input := range inputs {
		if err := reader.Read(fmt.Sprint("log", i+1), strings.NewReader(input)); err != nil {
			return o, err
		}
	}
	results, err := reader.Judge(t.Context(), options)
	must(t, err)
	defer results.Close()
	must(t, results.Each(func(r observe.Record) error { o.records = append(o.records, r); return nil }))
	must(t, results.EachLoop(func(l observe.Loop) error { o.loops = append(o.loops, l); return nil }))
	var text, json bytes.Buffer
	judged := results.Report(report.Run{Profile: oracle.ProfileCore, Waivers: options.Waivers})
	must(t, results.WriteText(&text, report.TextOptions{}))
	must(t, results.WriteJSON(&json, judged))
	o.text, o.json = text.String(), json.String()
	saved, err := report.Read("the report", &json)
	must(t, err)
	if again := saved.Rejudge(oracle.ProfileCore, options.Waivers); again.Totals() != judged.Totals() {
		t.Errorf("the report had %s, and has %s when it is judged again", judged.Totals(), again.Totals())
	}
	return o, nil
}

func why(t testing.TB, inputs ...string) outcome {
	t.Helper()
	o, err := judgeAll(t, observe.Options{}, inputs...)
	must(t, err)
	if strings.Contains(o.text+o.json+strings.Join(o.notes, ""), secret) {
		t.Errorf("a secret is shown:\n%s%s", o.text, o.json)
	}
	return o
}

// brief has a line for each record: its pod, cause, actor, verdict, findings and the reference's answer.
func (o outcome) brief() string {
	var lines []string
	for _, r := range o.records {
		words := []string{r.Name, string(r.Cause), r.By[strings.LastIndexByte(r.By, ':')+1:], string(r.Verdict)}
		if r.Stayed() {
			words[1] = "stayed"
		}
		for _, f := range r.Findings {
			words = append(words, string(f.Requirement))
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(append(words, string(r.Reference)), " ")), " "))
	}
	return strings.Join(lines, "; ")
}

// recorded is part of a real API server's log, from a run of the catalog on envtest. Namespaces have their scenarios' names.
func recorded(t testing.TB) string {
	file, err := os.Open("testdata/envtest.log.gz")
	must(t, err)
	defer file.Close()
	in, err := gzip.NewReader(file)
	must(t, err)
	text, err := io.ReadAll(in)
	must(t, err)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
