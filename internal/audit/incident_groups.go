package audit

import (
	"fmt"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

// crowd is how many pods of one workload must share a trouble before it is told once, of the workload.
const crowd = 4

// incidents gathers the findings about pods.
type incidents struct {
	order  []incidentKey
	groups map[incidentKey][]Finding
}

type incidentKey struct {
	workload root
	check    string
}

func (in *incidents) add(workload root, f Finding) {
	key := incidentKey{workload, f.Check}
	if in.groups[key] == nil {
		in.order = append(in.order, key)
	}
	in.groups[key] = append(in.groups[key], f)
}

func (in *incidents) findings() (findings []Finding) {
	for _, key := range in.order {
		group := in.groups[key]
		if len(group) < crowd {
			findings = append(findings, group...)
			continue
		}
		f, place := group[0], key.workload.place
		if !key.workload.read {
			place = f.place
		}
		f.Message = fmt.Sprintf("%d of its pods are like %s: %s", len(group), f.Object.Name, f.Message)
		f.Pods = make([]manifest.Ref, len(group))
		for i, each := range group {
			f.Pods[i] = each.Object
		}
		findings = append(findings, f.about(key.workload.ref, place))
	}
	return findings
}
