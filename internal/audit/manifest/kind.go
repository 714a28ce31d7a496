package manifest

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

const (
	KindNode    = "Node"
	KindPod     = "Pod"
	kindCronJob = "CronJob"
	// KindValues is what reports call the values of a Helm chart.
	KindValues = "Values"
)

// resource is a built-in kind that an audit reads; podSpec is the path to its pod spec.
type resource struct{ apiVersion, kind, plural, podSpec string }

func (r resource) namespaced() bool {
	return r.kind != KindNode && r.kind != kindSlice && r.kind != KindTaintRule
}

const templateSpec = "spec.template.spec"

var resources = []resource{
	{"v1", KindNode, "nodes", ""},
	{"v1", KindPod, "pods", "spec"},
	{"v1", "ReplicationController", "replicationcontrollers", templateSpec},
	{"apps/v1", "Deployment", "deployments", templateSpec},
	{"apps/v1", "ReplicaSet", "replicasets", templateSpec},
	{"apps/v1", "StatefulSet", "statefulsets", templateSpec},
	{"apps/v1", "DaemonSet", "daemonsets", templateSpec},
	{"batch/v1", "Job", "jobs", templateSpec},
	{"batch/v1", kindCronJob, "cronjobs", "spec.jobTemplate." + templateSpec},
}

// typeMeta says what an object is.
type typeMeta struct{ apiVersion, kind string }

// custom tells custom resources, whose groups have a dot, from built-in kinds of the same name.
func (t typeMeta) custom() bool { return strings.Contains(t.apiVersion, ".") }

func (t typeMeta) resource() (resource, bool) {
	i := slices.IndexFunc(resources, func(r resource) bool { return r.kind == t.kind })
	if i < 0 || t.custom() {
		return resource{}, false
	}
	return resources[i], true
}

// BuiltIn reports whether an audit reads the built-in kind of that name.
func BuiltIn(kind string) bool {
	_, found := typeMeta{kind: kind}.resource()
	return found
}

// meant returns the built-in kind that t is a slip for, if any. Only for an
// object that holds a pod template may more than its capitals be wrong: Role is close to Node.
func (t typeMeta) meant(holdsTemplate bool) string {
	if t.apiVersion == "" || t.custom() {
		return ""
	}
	// Wide letters, spaces and stops come with pasted text.
	letters := strings.TrimFunc(width.Fold.String(t.kind), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, r := range resources {
		if strings.EqualFold(r.kind, letters) || holdsTemplate && spelling.Closest(letters, []string{r.kind}) != "" {
			return r.kind
		}
	}
	return ""
}

// ofItems is the type of a list's items that name none, as the API server sends them.
func (t typeMeta) ofItems() typeMeta {
	return typeMeta{t.apiVersion, strings.TrimSuffix(t.kind, "List")}
}

// describesPods reports whether what looks like a pod template in this kind is a record or a pattern, from which no pod is made.
func (t typeMeta) describesPods() bool {
	group, _, _ := strings.Cut(t.apiVersion, "/")
	return t.onlyRecords() || strings.HasSuffix(group, "kyverno.io") || strings.HasSuffix(group, "gatekeeper.sh")
}

// onlyRecords reports whether no pod's tolerations can depend on this kind, as they can on a policy.
func (t typeMeta) onlyRecords() bool {
	return slices.Contains([]string{"ControllerRevision", "CustomResourceDefinition", "Event", "AdmissionReview"}, t.kind)
}

// Maker is how a template's pods are made and made again.
type Maker int

const (
	// Unknown is a custom resource that gives no sign of what its controller does.
	Unknown Maker = iota
	// Nobody replaces a bare pod.
	Nobody
	// Replicated pods are replaced with no back-off when they fail.
	Replicated
	// Daemon pods are one to a node, and tolerate its failure.
	Daemon
	// Batch pods are tried again, with a back-off, a limited number of times.
	Batch
)

// MakerOf goes by the name of a kind or a field, since custom resources are named after what they stand in for.
func MakerOf(name string) Maker {
	name = strings.ToLower(name)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	switch {
	case name == "pod":
		return Nobody
	case has("daemonset"):
		return Daemon
	case has("job", "workflow"):
		return Batch
	case has("deployment", "replicaset", "replicationcontroller", "statefulset", "rollout", "cloneset"):
		return Replicated
	}
	return Unknown
}
