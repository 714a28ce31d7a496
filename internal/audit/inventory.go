package audit

import (
	"path/filepath"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

// inventory is all that is kept of what was read. A name may stand for several
// objects, as when a repository has a folder for each environment.
type inventory struct {
	nodes, nodePools, workloads, claims, deviceTaints []*manifest.Object
	pods                                              []pod
	nodesNamed                                        map[string][]*manifest.Object
	workloadsNamed                                    map[manifest.Ref][]*manifest.Object
	// broods and tolerations hold each distinct value once, since most pods share theirs with many others.
	broods      map[brood]*brood
	tolerations map[string]*[]corev1.Toleration
}

// brood is what the pods of one template have in common.
type brood struct {
	file, namespace, ownerKind unique.Handle[string]
	ownerName                  string
	tolerations                *[]corev1.Toleration
	// hashLength is that of the template's hash at the end of ownerName, with its dash.
	hashLength int32
	// admitted pods have been through an API server; others are manifests.
	admitted, static bool
}

func (b *brood) owner() manifest.Ref {
	if b.ownerName == "" {
		return manifest.Ref{}
	}
	return manifest.Ref{Kind: b.ownerKind.Value(), Namespace: b.namespace.Value(), Name: b.ownerName}
}

func (b *brood) isDaemon() bool { return manifest.MakerOf(b.ownerKind.Value()) == manifest.Daemon }

type pod struct {
	*brood
	name  string
	node  unique.Handle[string]
	bound time.Time
	// unusual is the whole object, for a rehearsal, and for the few pods that need more said of them.
	unusual                 *manifest.Object
	line                    int32
	pending, running, ended bool
}

func (p *pod) ref() manifest.Ref {
	return manifest.Ref{Kind: manifest.KindPod, Namespace: p.namespace.Value(), Name: p.name}
}

func (p *pod) place() manifest.Place { return manifest.Place{File: p.file.Value(), Line: int(p.line)} }

// placed reports whether the pod is on a node, and has neither finished nor been deleted.
func (p *pod) placed() bool { return !p.ended && p.node.Value() != "" }

func (inv *inventory) add(o manifest.Object) {
	switch {
	case o.Pod != nil:
		inv.addPod(o)
	case o.Claim != nil:
		inv.claims = append(inv.claims, new(o))
	case o.DeviceTaints != nil:
		inv.deviceTaints = append(inv.deviceTaints, new(o))
	case o.Node != nil && o.Node.Pool:
		inv.nodePools = append(inv.nodePools, new(o))
	case o.Node != nil:
		node := new(o)
		inv.nodes, inv.nodesNamed[o.Name] = append(inv.nodes, node), append(inv.nodesNamed[o.Name], node)
	default:
		if o.Retired {
			o.Templates, o.Strays = nil, nil
		}
		workload := new(o)
		inv.workloads, inv.workloadsNamed[o.Ref] = append(inv.workloads, workload), append(inv.workloadsNamed[o.Ref], workload)
	}
}

func (inv *inventory) addPod(o manifest.Object) {
	spec, state := o.Templates[0], o.Pod
	b := brood{
		file: unique.Make(o.Place.File), namespace: unique.Make(o.Namespace), ownerKind: unique.Make(o.Owner.Kind), ownerName: o.Owner.Name,
		tolerations: inv.shared(spec.Tolerations), admitted: !state.Bound.IsZero(), static: state.Static,
	}
	if o.Owner.Kind == "ReplicaSet" && strings.HasSuffix(o.Owner.Name, "-"+state.TemplateHash) {
		b.hashLength = int32(len(state.TemplateHash) + 1)
	}
	if inv.broods[b] == nil {
		inv.broods[b] = new(b)
	}
	p := pod{
		brood: inv.broods[b], name: o.Name, node: unique.Make(spec.NodeName), bound: state.Bound, line: int32(o.Place.Line),
		pending: state.Phase == corev1.PodPending, running: state.Phase == corev1.PodRunning,
		ended: !state.Deleted.IsZero() || state.Phase == corev1.PodSucceeded || state.Phase == corev1.PodFailed,
	}
	if o.Detail != nil || len(o.Strays) > 0 || state.ClaimantUID != "" || mayBeStuck(state) {
		p.unusual = new(o)
	}
	inv.pods = append(inv.pods, p)
}

func (inv *inventory) shared(tolerations []corev1.Toleration) *[]corev1.Toleration {
	var key strings.Builder
	for _, t := range tolerations {
		key.WriteString(format(t))
	}
	if inv.tolerations[key.String()] == nil {
		inv.tolerations[key.String()] = new(tolerations)
	}
	return inv.tolerations[key.String()]
}

func (inv *inventory) nodeOf(p *pod) *manifest.Object {
	return nearest(inv.nodesNamed[p.node.Value()], p.file.Value())
}

// nearest picks, of the objects that have one name, the last of those whose path shares the most with file.
func nearest(namesakes []*manifest.Object, file string) *manifest.Object {
	if len(namesakes) == 1 {
		return namesakes[0]
	}
	var best *manifest.Object
	most, parts := 0, strings.Split(filepath.ToSlash(file), "/")
	for _, o := range namesakes {
		shared := 0
		for part := range strings.SplitSeq(filepath.ToSlash(o.Place.File), "/") {
			if shared == len(parts) || part != parts[shared] {
				break
			}
			shared++
		}
		if shared >= most {
			best, most = o, shared
		}
	}
	return best
}

// root is the workload that a user would edit. Its place tells it from its
// namesakes; for one that was not read, that is the file of what it made.
type root struct {
	ref   manifest.Ref
	place manifest.Place
	read  bool
}

// maxOwners ends a ring of owners.
const maxOwners = 8

// rootOf climbs from an object to its topmost controller that is built in, or was read.
func (inv *inventory) rootOf(ref, owner manifest.Ref, place manifest.Place) root {
	top := root{ref, place, true}
	for range maxOwners {
		above := nearest(inv.workloadsNamed[owner], top.place.File)
		if above == nil {
			break
		}
		top, owner = root{above.Ref, above.Place, true}, above.Owner
	}
	if manifest.BuiltIn(owner.Kind) {
		return root{ref: owner, place: manifest.Place{File: top.place.File}}
	}
	return top
}
