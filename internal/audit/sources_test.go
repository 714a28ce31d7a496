package audit

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestWhereTaintsComeFrom(t *testing.T) {
	const cilium = "{key: node.cilium.io/agent-not-ready, effect: NoExecute}"
	daemon := func(name, tolerations string) string {
		return strings.Replace(workload("DaemonSet", tolerations), "name: w", "name: "+name, 1)
	}
	karpenter := func(field, taints string) string {
		return "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: gpu}, spec: {template: {metadata: {labels: {pool: gpu}}, spec: {" + field + ": [" + taints + "]}}}}"
	}
	selecting := func(pool string) string {
		return strings.Replace(workload("Deployment", limited("a", 60)), "{tolerations", "{nodeSelector: {pool: "+pool+"}, tolerations", 1)
	}
	request := func(version, fields string) string {
		return "{apiVersion: resource.k8s.io/" + version + ", kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{" + fields + "}]}}}"
	}
	const comparing, listed = "{key: a, operator: Gt, value: '1'}", "tolerations: [{key: a, effect: NoExecute}]"
	for name, c := range map[string]struct {
		documents []string
		want      string
	}{
		"a node that has just come":   {[]string{strings.Replace(node("n", cilium, "True"), "10:00:00", "11:55:00", 1)}, ""},
		"one that is not Ready":       {[]string{node("n", cilium+",{key: node.kubernetes.io/out-of-service, effect: NoExecute}", "Unknown")}, ""},
		"a taint that is new":         {[]string{node("n", "{key: a.io/agent-not-ready, effect: NoSchedule, timeAdded: 2026-01-02T11:59:00Z}", "True")}, ""},
		"a lasting taint":             {[]string{node("n", "{key: dedicated, effect: NoSchedule}", "True")}, ""},
		"its agent is kept off":       {[]string{node("n", cilium, "True"), daemon("cilium", ""), daemon("logs", "")}, "agent-barred stale-taint"},
		"one of its agents is not":    {[]string{node("n", cilium, "True"), daemon("cilium", "{operator: Exists}"), daemon("cilium-envoy", "")}, "stale-taint"},
		"another driver":              {[]string{karpenter("startupTaints", "{key: ebs.csi.aws.com/agent-not-ready, effect: NoExecute}"), daemon("efs-csi-node", "")}, ""},
		"a pool's agent":              {[]string{karpenter("startupTaints", "{key: ebs.csi.aws.com/agent-not-ready, effect: NoExecute}"), daemon("ebs-csi-node", "")}, "agent-barred"},
		"a pool's lasting taint":      {[]string{karpenter("taints", "{key: a, effect: NoExecute}"), selecting("gpu")}, "eviction-loop"},
		"another pool's":              {[]string{karpenter("taints", "{key: a, effect: NoExecute}"), selecting("cpu")}, "(eviction-loop)"},
		"a taint that is lifted":      {[]string{karpenter("startupTaints", "{key: a, effect: NoExecute}"), selecting("gpu")}, "(eviction-loop)"},
		"kops":                        {[]string{"{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: g}, spec: {nodeLabels: {pool: gpu}, taints: ['a=b:NoExecute']}}", selecting("gpu")}, "eviction-loop"},
		"eksctl":                      {[]string{"{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: c}, nodeGroups: [{labels: {pool: gpu}, taints: {a: 'b:NoExecute'}}]}", selecting("gpu")}, "eviction-loop"},
		"a rule that evicts no one":   {[]string{taintRule("r", "{}", "{key: a, effect: None}")}, ""},
		"a rule for a class":          {[]string{taintRule("r", "{deviceClassName: c}", hotTaint)}, ""},
		"beside exactly":              {[]string{request("v1", listed)}, "misplaced-tolerations"},
		"within it":                   {[]string{request("v1", "exactly: {"+listed+"}")}, ""},
		"before there was an exactly": {[]string{request("v1beta1", listed)}, ""},
		"Gt":                          {[]string{workload("Deployment", comparing)}, "gated-operator"},
		"that a server has accepted":  {[]string{strings.Replace(workload("Deployment", comparing), "name: w", "name: w, creationTimestamp: 2026-01-01T00:00:00Z", 1)}, ""},
	} {
		if r := auditOf(t, c.documents...); checksOf(r) != c.want {
			t.Errorf("%s: want %q, got\n%s", name, c.want, textOf(t, r))
		}
	}
}

func TestManyPodsInOneTroubleGiveOneWarning(t *testing.T) {
	var pods []string
	for i := range 300 {
		pods = append(pods, livePod(fmt.Sprint("p", i), "n", "web", usualLimits)+"status: {phase: Failed, reason: NodeShutdown}")
	}
	r := auditOf(t, pods...)
	if w := r.Warnings; len(w) != 1 || w[0].Object.String() != "ReplicaSet x/web" || len(w[0].Pods) != 300 || !strings.HasPrefix(w[0].Message, "300 of its pods") {
		t.Errorf("got %d warnings, the first %s", len(w), w[0].Message)
	}
	for _, entry := range []string{"rejected Pod x/p*", "rejected ReplicaSet x/web"} {
		list, err := ReadIgnoreList("list", strings.NewReader(entry))
		must(t, err)
		if got := checksOf(reportOf(t, read(t, pods...), Options{Ignore: list})); got != "" {
			t.Errorf("%s: got %s", entry, got)
		}
	}
}

func TestWhatHoldsTolerationsIsExaminedOrNamed(t *testing.T) {
	const all = "tolerations: [{operator: Exists}]"
	for name, c := range map[string]struct{ file, text, checks, named string }{
		"a chart's values":     {"values.yaml", "replicas: 2\nweb: {" + all + "}", "(never-fails-over) (shutdown-loop)", ""},
		"for a DaemonSet":      {"values-prod.yaml", "daemonset: {" + all + "}", "", ""},
		"that hide a limit":    {"values.yaml", "tolerations: [" + forEver("a") + limited("a", 5) + "]", "limit-ignored", ""},
		"that are yet to fill": {"values.yaml", "tolerations: [{key: '{{ .Values.key }}'}]", "", "values.yaml:1: the tolerations at tolerations were"},
		"in a text":            {"values.yaml", "a:\n  tolerations: |\n    - operator: Exists", "", "values.yaml:2: the tolerations at a.tolerations were"},
		"other settings":       {"a.yaml", "dns_tolerations: [{operator: Exists}]", "", "at dns_tolerations were"},
		"an unknown resource":  {"a.yaml", "{apiVersion: a.io/v1, kind: Thing, metadata: {name: t}, spec: {" + all + "}}", "", "Thing t (a.yaml:1): the tolerations at spec.tolerations"},
		"beside a template":    {"a.yaml", "{apiVersion: a.io/v1, kind: Thing, metadata: {name: t}, spec: {a: {containers: [{image: i}]}, b: {" + all + "}}}", "", "spec.b.tolerations"},
		"in a ConfigMap":       {"a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {pod: '" + all + "'}}", "", "at data.pod were"},
		"Jinja":                {"web.yml.j2", "containers:\n{% if a %}\ntolerations:\n- {{ b }}", "", "web.yml.j2: its tolerations were"},
		"Helm":                 {"web.yaml", "{{- if .Values.a }}\n" + loopingYAML + "{{- end }}", "", "web.yaml: its tolerations were"},
	} {
		folderOf(t, map[string]string{c.file: c.text})
		r := searched(t, Options{}, ".")
		if text := textOf(t, r); checksOf(r) != c.checks || !strings.Contains(text, c.named) || len(r.Unexamined) != min(len(c.named), 1) || r.Empty() != (c.named != "" && name != "beside a template") {
			t.Errorf("%s: want %q and %q, got\n%s", name, c.checks, c.named, text)
		}
	}
}

func TestEverySARIFResultHasAFileAndALine(t *testing.T) {
	folderOf(t, map[string]string{"charts/shop/templates/web.yaml": ""})
	a := New()
	must(t, a.ReadPaths([]string{"-"}, strings.NewReader(
		"---\n# Source: shop/templates/web.yaml\r\n"+loopingYAML+"---\n# Source: other/templates/db.yaml\n"+loopingYAML+"---\n"+loopingYAML)))
	must(t, a.Read("", strings.NewReader(loopingJSON))) // as a cluster's page is
	var out strings.Builder
	must(t, reportOf(t, a, Options{}).WriteSARIF(&out))
	var log sarifLog
	must(t, json.Unmarshal([]byte(out.String()), &log))
	var places []string
	for _, result := range log.Runs[0].Results {
		if at := result.Locations[0].Physical; result.Level == "warning" {
			places = append(places, fmt.Sprint(at.Artifact.URI, ":", at.Region.StartLine))
		}
	}
	if got, want := fmt.Sprint(places), "[cluster/Deployment/w:1 stdin:12 charts/shop/templates/web.yaml:1 other/templates/db.yaml:1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
