package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	deviceGroup = "resource.k8s.io"

	kindClaim         = "ResourceClaim"
	kindClaimTemplate = "ResourceClaimTemplate"
	kindSlice         = "ResourceSlice"
	KindTaintRule     = "DeviceTaintRule"
)

var deviceResources = []resource{
	{kind: kindClaim, plural: "resourceclaims"},
	{kind: kindClaimTemplate, plural: "resourceclaimtemplates"},
	{kind: kindSlice, plural: "resourceslices"},
	{kind: KindTaintRule, plural: "devicetaintrules"},
}

// Device names a device. In a rule's selector, a part that is empty stands for any.
type Device struct{ Driver, Pool, Name string }

func (d Device) String() string { return d.Driver + "/" + d.Pool + "/" + d.Name }

// Claim is a ResourceClaim, or a template of one.
type Claim struct {
	// Requests has the tolerations of each request and subrequest.
	Requests [][]corev1.Toleration
	Holds    []Held
	// Users are the UIDs of the pods that it is reserved for.
	Users []string
}

// Held is a device that a claim was allocated, with the tolerations that count for it.
type Held struct {
	Device      Device
	Tolerations []corev1.Toleration
}

// DeviceTaints is what a ResourceSlice or a DeviceTaintRule puts on devices.
type DeviceTaints struct {
	// Pool, which has no Name, and Generation are a slice's.
	Pool       Device
	Generation int64
	Taints     []DeviceTaint
	// Everything marks a rule that selects every device of every driver.
	Everything bool
}

// DeviceTaint is a NoExecute taint on the devices that On selects.
type DeviceTaint struct {
	On Device
	corev1.Taint
}

func (t typeMeta) aboutDevices() bool {
	return strings.HasPrefix(t.apiVersion, deviceGroup+"/") && slices.ContainsFunc(deviceResources, func(r resource) bool { return r.kind == t.kind })
}

func (d *decoder) deviceObject(n *yaml.Node, t typeMeta) Object {
	o, spec := d.identity(n, t.kind), d.mapping(n, "spec")
	switch t.kind {
	case kindClaim, kindClaimTemplate:
		path := "spec"
		if t.kind == kindClaimTemplate {
			path, spec = "spec.spec", d.mapping(spec, "spec")
		}
		asks, home := d.asks(spec, t.apiVersion)
		o.Claim, o.Strays = d.claim(asks, d.mapping(n, "status")), straysIn(n, path+home, asks...)
	case kindSlice:
		o.DeviceTaints = d.slice(spec)
	default:
		o.DeviceTaints = &DeviceTaints{}
		// With no selector a rule selects nothing, and with an empty one everything.
		if selector := d.mapping(spec, "deviceSelector"); selector != nil {
			d.addTaint(o.DeviceTaints, d.device(selector), d.mapping(spec, "taint"))
			// Early releases select by class and by expression too.
			o.DeviceTaints.Everything = d.device(selector) == Device{} && peekText(selector, "deviceClassName") == "" && len(peekList(selector, "selectors")) == 0
		}
	}
	return o
}

func (d *decoder) device(n *yaml.Node) Device {
	return Device{d.text(n, "driver"), d.text(n, "pool"), d.text(n, "device")}
}

// asks are the parts of a claim's spec whose tolerations are read, and home is the path to the usual one.
func (d *decoder) asks(spec *yaml.Node, apiVersion string) (asks []*yaml.Node, home string) {
	early := apiVersion == deviceGroup+"/v1beta1" || apiVersion == deviceGroup+"/v1alpha3"
	for _, request := range d.mappings(d.mapping(spec, "devices"), "requests") {
		if early {
			asks = append(asks, request)
		} else {
			asks = append(asks, d.mapping(request, "exactly"))
		}
		asks = append(asks, d.mappings(request, "firstAvailable")...)
	}
	if early {
		return asks, ".devices.requests[]"
	}
	return asks, ".devices.requests[].exactly"
}

func (d *decoder) claim(asks []*yaml.Node, status *yaml.Node) *Claim {
	claim := &Claim{}
	for _, ask := range asks {
		if tolerations := d.deviceTolerations(ask); len(tolerations) > 0 {
			claim.Requests = append(claim.Requests, tolerations)
		}
	}
	for _, result := range d.mappings(d.mapping(d.mapping(status, "allocation"), "devices"), "results") {
		claim.Holds = append(claim.Holds, Held{d.device(result), d.deviceTolerations(result)})
	}
	for _, user := range d.mappings(status, "reservedFor") {
		claim.Users = append(claim.Users, d.text(user, "uid"))
	}
	return claim
}

func (d *decoder) deviceTolerations(n *yaml.Node) (tolerations []corev1.Toleration) {
	for _, item := range d.limited(n, "tolerations") {
		d.checkTolerationFields(item)
		tolerations = append(tolerations, corev1.Toleration{
			Key: d.text(item, "key"), Operator: corev1.TolerationOperator(d.text(item, "operator")), Value: d.text(item, "value"),
			Effect: corev1.TaintEffect(d.text(item, "effect")), TolerationSeconds: d.integer(item, "tolerationSeconds"),
		})
	}
	return tolerations
}

func (d *decoder) slice(spec *yaml.Node) *DeviceTaints {
	pool := d.mapping(spec, "pool")
	slice := &DeviceTaints{Pool: Device{Driver: d.text(spec, "driver"), Pool: d.text(pool, "name")}}
	if generation := d.integer(pool, "generation"); generation != nil {
		slice.Generation = *generation
	}
	for _, device := range d.mappings(spec, "devices") {
		// v1beta1 has the taints under "basic".
		for _, taint := range append(d.limited(d.mapping(device, "basic"), "taints"), d.limited(device, "taints")...) {
			d.addTaint(slice, Device{slice.Pool.Driver, slice.Pool.Pool, d.text(device, "name")}, taint)
		}
	}
	return slice
}

func (d *decoder) addTaint(to *DeviceTaints, on Device, n *yaml.Node) {
	taint := corev1.Taint{Key: d.text(n, "key"), Value: d.text(n, "value"), Effect: corev1.TaintEffect(d.text(n, "effect"))}
	if added := d.time(n, "timeAdded"); !added.IsZero() {
		taint.TimeAdded = &metav1.Time{Time: added}
	}
	if taint.Effect == corev1.TaintEffectNoExecute {
		to.Taints = append(to.Taints, DeviceTaint{on, taint})
	}
}
