package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ClaimState is one allocation of a claim.
type ClaimState struct {
	Name        string
	Devices     []string
	Tolerations []corev1.Toleration
	ByScheduler bool
	// Users are the pods that it has been reserved for.
	Users []*PodState
	// owned means that it holds one pod's extended resources, and goes with that pod.
	owned bool
}

// InUse reports whether a pod that no step has deleted holds the allocation.
func (c *ClaimState) InUse() bool {
	return slices.ContainsFunc(c.Users, func(p *PodState) bool { return !p.Deleted() })
}

// Claim returns the latest allocation of a claim, or nil.
func (s *State) Claim(name string) *ClaimState {
	for _, claim := range slices.Backward(s.Claims) {
		if claim.Name == name {
			return claim
		}
	}
	return nil
}

// Published reports whether the ResourceSlice exists.
func (s *State) Published() bool { return s.published }

// DeviceTaints returns the taints that a device has from the slice and from rules.
func (s *State) DeviceTaints(name string) (taints []Taint) {
	for _, device := range s.Devices {
		if device.Name == name {
			taints = append(taints, device.Taints...)
		}
	}
	for _, rule := range s.Rules {
		if rule.Device == "" || rule.Device == name {
			taints = append(taints, rule.Taint)
		}
	}
	return taints
}

func (s *State) ruleIndex(name string) int {
	return slices.IndexFunc(s.Rules, func(r SetTaintRule) bool { return r.Name == name })
}

// device returns a device that the step names at path.
func (s *State) device(path, name string) *NodeState {
	if i := slices.IndexFunc(s.Devices, func(d *NodeState) bool { return d.Name == name }); i >= 0 {
		return s.Devices[i]
	}
	device := &NodeState{Name: name}
	if s.label(path, "device", name); len(s.Devices) == maxDevices {
		s.fail(path, "the scenario names more devices than the limit of %d; split it", maxDevices)
	} else {
		s.Devices = append(s.Devices, device)
	}
	return device
}

// stamped gives a device's taint the timeAdded that the API server would.
func (s *State) stamped(t Taint) Taint {
	if t.TimeAdded == nil {
		t.TimeAdded = new(s.Now)
	}
	return t
}

// reserve gives a new pod its claims.
func (s *State) reserve(pod *PodState, a CreatePod) {
	if a.ExtendedClaim() != "" {
		s.reserveExtended(pod, a)
	}
	if len(a.Claims) > 0 && (pod.outside || a.Shape != nil && len(a.Shape.Spec.ResourceClaims) > 0) {
		s.fail("claims", "a pod with claims is in the scenario's namespace, and has no spec.resourceClaims of its own")
	}
	s.eachOnce("claims", a.Claims, func(path, name string) {
		claim := s.Claim(name)
		switch {
		case claim == nil:
			s.fail(path, "unknown claim %s; create it first with allocateClaim", quote(name))
			return
		case claim.owned:
			s.fail(path, "claim %s is another pod's extended resource, which is not shared; allocate another", quote(name))
		case claim.ByScheduler && a.Node == "":
			s.fail(path, "the scheduler allocates claim %s as it binds the pod; remove \"unbound\"", quote(name))
		case len(claim.Users) == maxClaimUsers:
			s.fail(path, "claim %s has more pods than the API's limit of %d", quote(name), maxClaimUsers)
		}
		pod.Claims, claim.Users = append(pod.Claims, claim), append(claim.Users, pod)
	})
}

// ExtendedClaim names the claim from which the pod gets its extended resources, if there is one.
func (a CreatePod) ExtendedClaim() string {
	if a.Shape == nil || a.Shape.Status.ExtendedResourceClaimStatus == nil {
		return ""
	}
	return a.Shape.Status.ExtendedResourceClaimStatus.ResourceClaimName
}

// ExtendedRequests lists the extended resources in the limits of a pod's containers, as answered by that request of a claim.
func ExtendedRequests(spec *corev1.PodSpec, request string) (all []corev1.ContainerExtendedResourceRequest) {
	for _, container := range spec.Containers {
		for _, name := range slices.Sorted(maps.Keys(container.Resources.Limits)) {
			if strings.Contains(string(name), "/") {
				all = append(all, corev1.ContainerExtendedResourceRequest{ContainerName: container.Name, ResourceName: string(name), RequestName: request})
			}
		}
	}
	return all
}

func (s *State) reserveExtended(pod *PodState, a CreatePod) {
	const path = "status.extendedResourceClaimStatus"
	name := a.ExtendedClaim()
	switch claim := s.Claim(name); {
	case claim == nil:
		s.fail(path, "unknown claim %s; create it first with allocateClaim", quote(name))
	case claim.ByScheduler || len(claim.Users) > 0 || len(claim.Tolerations) > 0 || slices.Contains(a.Claims, name):
		s.fail(path, "claim %s must be this pod's alone, without byScheduler and without tolerations, as the scheduler makes one for an extended resource", quote(name))
	case a.Node == "" || pod.outside || s.leftToScheduler(a.Claims):
		s.fail(path, "a pod with an extended resource has a node, is in the scenario's namespace, and has no claim that is the scheduler's")
	case len(ExtendedRequests(&a.Shape.Spec, "")) == 0:
		s.fail(path, "no container asks for an extended resource; give one resources: {limits: {example.com/gpu: 1}}")
	case len(a.Shape.Status.ExtendedResourceClaimStatus.RequestMappings) > 0:
		s.fail(path, "requestMappings follow from the containers' limits; leave them out")
	default:
		pod.Claims, claim.Users, claim.owned = append(pod.Claims, claim), append(claim.Users, pod), true
	}
}

func (s *State) leftToScheduler(claims []string) bool {
	return slices.ContainsFunc(claims, func(name string) bool { return s.Claim(name) != nil && s.Claim(name).ByScheduler })
}

func (s *State) reallocation(old *ClaimState, a AllocateClaim) {
	switch {
	case old.owned:
		s.fail("name", "claim %s goes with the pod whose extended resource it is; choose another name", quote(a.Name))
	case old.ByScheduler || a.ByScheduler:
		s.fail("name", "claim %s exists, and one that is the scheduler's cannot be allocated anew; choose another name", quote(a.Name))
	case old.InUse():
		s.fail("name", "claim %s is in use; remove its pods with deletePod before it is allocated anew", quote(a.Name))
	case len(a.Tolerations) > 0:
		s.fail("tolerations", "the API lets no claim change its tolerations; leave them out, and %s keeps its own", quote(a.Name))
	}
}

func (s *State) eachOnce(list string, names []string, visit func(path, name string)) {
	if len(names) > maxDevices {
		s.fail(list, "there are more %s than the limit of %d", list, maxDevices)
		return
	}
	for i, name := range names {
		if path := list + "." + strconv.Itoa(i); slices.Contains(names[:i], name) {
			s.fail(path, "%s is listed twice; remove one", quote(name))
		} else {
			visit(path, name)
		}
	}
}

// label checks a name in which the API allows no dot.
func (s *State) label(path, of, name string) {
	if s.name(path, of, name); strings.Contains(name, ".") {
		s.fail(path, "a %s's name cannot have a \".\"", of)
	}
}

func (s *State) deviceTaint(t Taint) {
	oneOf(s, "effect", t.Effect, corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule, EffectNone)
	t.Effect = corev1.TaintEffectNoExecute // the rest is as on a node
	s.taint(item{}, t)
}

func (s *State) claimTolerations(tolerations []corev1.Toleration) {
	if len(tolerations) > maxDeviceListed {
		s.fail("tolerations", "a claim has more tolerations than the API's limit of %d", maxDeviceListed)
		return
	}
	s.tolerations(tolerations)
	for i, t := range tolerations {
		in := item{"tolerations", i}
		if t.Operator == corev1.TolerationOpGt || t.Operator == corev1.TolerationOpLt {
			s.fail(in.path("operator"), "a claim's toleration has no operator %s; use Equal or Exists", t.Operator)
		}
		if t.Effect == corev1.TaintEffectPreferNoSchedule {
			s.fail(in.path("effect"), "no device has the effect %s; use NoExecute or NoSchedule", t.Effect)
		}
	}
}
