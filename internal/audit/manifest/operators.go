package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// operators are the API groups in whose resources every list named tolerations is one for pods, and who makes those
// pods where the way to the list does not say. Unknown is for an operator that makes several sorts, or its pods itself.
var operators = map[string]Maker{
	"monitoring.coreos.com":             Replicated,
	"rabbitmq.com":                      Replicated,
	"acid.zalan.do":                     Replicated,
	"minio.min.io":                      Replicated,
	"ceph.rook.io":                      Unknown,
	"csi.ceph.io":                       Unknown,
	"operator.victoriametrics.com":      Unknown,
	"opentelemetry.io":                  Unknown,
	"postgresql.cnpg.io":                Unknown,
	"postgres-operator.crunchydata.com": Unknown,
	"kafka.strimzi.io":                  Unknown,
	"pxc.percona.com":                   Unknown,
	"psmdb.percona.com":                 Unknown,
	"pgv2.percona.com":                  Unknown,
	"k8s.mariadb.com":                   Unknown,
	"pingcap.com":                       Unknown,
	"scylla.scylladb.com":               Unknown,
	"redis.redis.opstreelabs.in":        Unknown,
	"install.istio.io":                  Unknown,
	"jaegertracing.io":                  Unknown,
	"sparkoperator.k8s.io":              Batch,
	// These hold a chart's values, as the last does beside workflows.
	"helm.toolkit.fluxcd.io": Unknown,
	"helm.fluxcd.io":         Unknown,
	"argoproj.io":            Unknown,
}

// operatorTemplates finds the bare tolerations of a well-known operator's resource, beside the templates that are known already.
func (t typeMeta) operatorTemplates(object *yaml.Node, known []Template) []Template {
	group, _, _ := strings.Cut(t.apiVersion, "/")
	usual, found := operators[group]
	if !found {
		return nil
	}
	return bareTemplates(object, known, func(holder *yaml.Node, at trail) Maker {
		if strings.EqualFold(peekText(holder, "mode"), "DaemonSet") {
			return Daemon
		}
		return cmp.Or(makerInValues(holder, at), usual)
	})
}

// makerInValues never says Replicated, on which warnings rest: a chart's "replicas" or "deployment" may be of another of its workloads.
func makerInValues(holder *yaml.Node, at trail) Maker {
	maker := cmp.Or(MakerOf(peekText(holder, "kind")), makerAt(holder, at))
	if maker == Daemon || maker == Batch {
		return maker
	}
	return Unknown
}

// bareTemplates takes each list of tolerations for a template. One that the API server would refuse is left
// to be named as unexamined, since a chart or an operator may change it on the way.
func bareTemplates(object *yaml.Node, known []Template, makerOf func(holder *yaml.Node, at trail) Maker) (templates []Template) {
	search(object, func(n *yaml.Node, at trail) bool {
		if len(peekList(n, "tolerations")) > 0 && len(templates) < maxListed && !hasTemplateAt(known, at) {
			var d decoder
			template := Template{Path: at.String(), Maker: makerOf(n, at), Tolerations: d.tolerations(n), Placement: placementOf(n), Bare: true}
			if d.flaw == nil {
				templates = append(templates, template)
			}
		}
		return at.field(0) != "managedFields"
	})
	return templates
}

func hasTemplateAt(templates []Template, at trail) bool {
	path := at.String()
	return slices.ContainsFunc(templates, func(t Template) bool { return t.Path == path })
}

// holdsValues reports whether the file is a chart's values: it is named so, or lies beside a chart.
func (in *input) holdsValues() bool {
	if strings.Contains(strings.ToLower(filepath.Base(in.name)), "values") {
		return true
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(in.name), "Chart.yaml"))
	return err == nil && in.name != Stdin
}

// tolerationsField matches one in YAML, JSON or the like, unless it is plainly empty, or is a schema's mapping.
var tolerationsField = regexp.MustCompile(`(?m)^[^#\n]*[tT]olerations["']?\s*[:=]\s*(?:[^\[{\s]|\{[{%]|\[\s*[^\]\s])`)

// nameUnexamined records the first tolerations in an object that are none of its templates', be they a list or a text that holds one.
func (in *input) nameUnexamined(object *yaml.Node, o Object) {
	found := false
	search(object, func(n *yaml.Node, at trail) bool {
		name := at.field(0)
		if found || name == "managedFields" || name == "kubectl.kubernetes.io/last-applied-configuration" {
			return false
		}
		if named := strings.HasSuffix(name, "olerations"); named && isList(n) {
			found = len(n.Content) > 0 && (name != "tolerations" || !hasTemplateAt(o.Templates, at[:len(at)-1]))
		} else if n.Tag == tagString && name != "description" {
			found = named && strings.ContainsAny(n.Value, ":{") || strings.Contains(n.Value, "olerations") && tolerationsField.MatchString(n.Value)
		}
		if found {
			place := in.place(n.Line)
			in.Unexamined = append(in.Unexamined, Unexamined{place.String(), o.Ref, at.String(), place})
		}
		return !found
	})
}
