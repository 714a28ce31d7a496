package scenario

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// DefaultDevice is the device that a step in a file means when it names none.
const DefaultDevice = "gpu"

// EffectNone is the effect of a device's taint that only informs.
const EffectNone corev1.TaintEffect = "None"

// Devices lists the devices that the steps name, in order of first mention. One ResourceSlice publishes them all.
func (s Scenario) Devices() (devices []string) {
	for _, step := range s.Steps {
		if !OnDevices(step) {
			continue
		}
		for _, device := range PartsOf(step.Action).Devices {
			if !slices.Contains(devices, device) {
				devices = append(devices, device)
			}
		}
	}
	return devices
}

// UsesDevices reports whether the scenario needs an evictor for device taints.
func (s Scenario) UsesDevices() bool { return slices.ContainsFunc(s.Steps, OnDevices) }

// OnDevices reports whether a step writes a claim, the slice or a rule.
func OnDevices(step Step) bool {
	return Is[AllocateClaim](step) || Is[TaintDevice](step) || Is[UntaintDevice](step) || Is[DeleteSlice](step) ||
		Is[SetTaintRule](step) || Is[DeleteTaintRule](step)
}

// AllocateClaim creates a ResourceClaim and gives it devices. A claim that exists
// is allocated anew, and keeps its tolerations.
type AllocateClaim struct {
	Name        string
	Devices     []string
	Tolerations []corev1.Toleration
	// ByScheduler leaves the allocation, and the binding of the claim's pods, to the scheduler.
	ByScheduler bool
}

func (AllocateClaim) Kind() string { return "allocateClaim" }

func (a AllocateClaim) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	f.names("devices", &a.Devices, DefaultDevice)
	share(f, &a.Devices, &f.parts.Devices)
	f.flag("byScheduler", &a.ByScheduler)
	f.tolerations(&a.Tolerations, false)
	return a
}

func (a AllocateClaim) apply(s *State) {
	s.label("name", "claim", a.Name)
	s.claimTolerations(a.Tolerations)
	if len(a.Devices) == 0 {
		s.fail("devices", "a claim needs at least one device")
	}
	s.eachOnce("devices", a.Devices, func(path, name string) { s.device(path, name) })
	claim := &ClaimState{Name: a.Name, Devices: a.Devices, Tolerations: a.Tolerations, ByScheduler: a.ByScheduler}
	if old := s.Claim(a.Name); old != nil {
		s.reallocation(old, a)
		claim.Tolerations = old.Tolerations
	}
	if len(s.Claims) == maxClaims {
		s.fail("", "the scenario allocates more claims than the limit of %d; split it", maxClaims)
	}
	s.Claims, s.change.Claim, s.published = append(s.Claims, claim), claim, true
}

// TaintDevice taints a device in its ResourceSlice, as a driver does, or rewrites the taint that has the same key and effect.
type TaintDevice struct {
	Device string
	Taint  Taint
}

func (TaintDevice) Kind() string { return "taintDevice" }

func (a TaintDevice) form(f *form) Action {
	if f.device(&a.Device, DefaultDevice); !f.oneTaint(&a.Taint) {
		return nil
	}
	return a
}

func (a TaintDevice) apply(s *State) {
	s.deviceTaint(a.Taint)
	device := s.device("device", a.Device)
	if device.add(s.stamped(a.Taint)); len(device.Taints) == maxDeviceListed+1 {
		s.fail("", "device %s has more taints at once than the API's limit of %d", quote(a.Device), maxDeviceListed)
	}
	s.change.Devices, s.published = []*NodeState{device}, true
}

// UntaintDevice removes the taints with a key from a device in its ResourceSlice.
type UntaintDevice struct{ Device, Key string }

func (UntaintDevice) Kind() string { return "untaintDevice" }

func (a UntaintDevice) form(f *form) Action {
	f.device(&a.Device, DefaultDevice)
	text(f, "key", &a.Key, object.requiredText)
	share(f, &a.Key, &f.parts.Key)
	return a
}

func (a UntaintDevice) apply(s *State) {
	device := s.device("device", a.Device)
	if s.key(item{}, a.Key) && !device.keys[a.Key] {
		s.fail("key", "no earlier taintDevice gives device %s the key %s; %s", quote(a.Device), quote(a.Key),
			didYouMean(a.Key, slices.Sorted(maps.Keys(device.keys)), "a rule's taint goes with deleteTaintRule"))
	}
	left := slices.DeleteFunc(device.Taints, func(t Taint) bool { return t.Key == a.Key })
	device.Taints, s.change.Devices, s.change.Moot = left, []*NodeState{device}, len(left) == len(device.Taints)
}

// DeleteSlice deletes the ResourceSlice, and so the taints in it. Claims keep
// their devices, and rules still select them. A later step publishes it again.
type DeleteSlice struct{}

func (DeleteSlice) Kind() string { return "deleteSlice" }

func (a DeleteSlice) form(*form) Action { return a }

func (DeleteSlice) apply(s *State) {
	if s.change.Moot = !s.published; s.change.Moot {
		s.fail("", "there is no slice; allocateClaim or taintDevice publishes it")
	}
	for _, device := range s.Devices {
		device.Taints = nil
	}
	s.change.Devices, s.published = s.Devices, false
}

// SetTaintRule creates a DeviceTaintRule, or edits the one of that name. An
// edit that gives no timeAdded keeps the old one, unless it changes the effect.
type SetTaintRule struct {
	Name string
	// Device is empty for all the scenario's devices.
	Device string
	Taint  Taint
}

func (SetTaintRule) Kind() string { return "setTaintRule" }

func (a SetTaintRule) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	if f.device(&a.Device, ""); !f.oneTaint(&a.Taint) {
		return nil
	}
	return a
}

func (a SetTaintRule) apply(s *State) {
	s.label("name", "rule", a.Name)
	if s.deviceTaint(a.Taint); a.Device != "" {
		s.device("device", a.Device)
	}
	i := s.ruleIndex(a.Name)
	if i < 0 {
		if i, s.Rules = len(s.Rules), append(s.Rules, a); i == maxListed {
			s.fail("", "there are more rules at once than the limit of %d", maxListed)
		}
	} else if old := s.Rules[i].Taint; a.Taint.TimeAdded == nil && a.Taint.Effect == old.Effect {
		a.Taint.TimeAdded = old.TimeAdded
	}
	a.Taint = s.stamped(a.Taint)
	s.Rules[i], s.change.Rule = a, a.Name
}

// DeleteTaintRule deletes a DeviceTaintRule.
type DeleteTaintRule struct{ Name string }

func (DeleteTaintRule) Kind() string { return "deleteTaintRule" }

func (a DeleteTaintRule) form(f *form) Action {
	text(f, "name", &a.Name, object.requiredText)
	return a
}

func (a DeleteTaintRule) apply(s *State) {
	i := s.ruleIndex(a.Name)
	if s.change.Moot = i < 0; s.change.Moot {
		s.fail("name", "there is no rule %s; create it first with setTaintRule", quote(a.Name))
		return
	}
	s.Rules, s.change.Rule = slices.Delete(s.Rules, i, i+1), a.Name
}

// device is the field "device", which stands for usual if it is left out.
func (f *form) device(device *string, usual string) {
	bind(f, device, func(o object) string {
		if o.optional("device") == nil {
			return usual
		}
		return o.requiredText("device")
	}, func() []field { return []field{textField("device", *device).when(*device != usual)} })
	if *device != "" && f.editing {
		*device = f.parts.Devices[0]
	} else if *device != "" {
		f.parts.Devices = []string{*device}
	}
}

// names is a list of names, which stands for usual if it is left out.
func (f *form) names(name string, names *[]string, usual ...string) {
	bind(f, names, func(o object) []string {
		if o.optional(name) == nil {
			return usual
		}
		return o.texts(o.optional(name), name)
	}, func() []field {
		return []field{field{name, listNode(*names, textNode, yaml.FlowStyle)}.when(!slices.Equal(*names, usual))}
	})
}
