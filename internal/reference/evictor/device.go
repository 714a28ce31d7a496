package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// The resources that say which devices a pod has, and how those are tainted.
const (
	claimsResource = "resourceclaims"
	slicesResource = "resourceslices"
	rulesResource  = "devicetaintrules"
)

// inventory is what the controller keeps of devices. It stays empty unless Options.Devices is set.
type inventory struct {
	claims map[types.NamespacedName]*claim
	// users are the pods that name a claim, whether or not it exists.
	users  map[types.NamespacedName]map[*pod]struct{}
	pools  map[poolID]*pool
	slices map[string]*slice
	rules  map[string]*rule

	claimLink, sliceLink, ruleLink link
	// listed holds the resources that have been read to the end.
	listed   map[string]bool
	statuses queue[*rule]
}

func newInventory() inventory {
	return inventory{
		claims: map[types.NamespacedName]*claim{}, users: map[types.NamespacedName]map[*pod]struct{}{},
		pools: map[poolID]*pool{}, slices: map[string]*slice{}, rules: map[string]*rule{}, listed: map[string]bool{},
	}
}

type poolID struct{ driver, name string }

// pool is the slices that publish some devices, and the claims that hold any of those.
type pool struct {
	slices map[*slice]struct{}
	claims map[*claim]struct{}
}

// origin is one generation of an object that gives taints.
type origin struct {
	resource, name string
	uid            types.UID
	generation     int64
}

// slice is what is kept of a ResourceSlice: its devices' NoExecute taints.
type slice struct {
	origin
	pool           poolID
	poolGeneration int64
	taints         map[string][]form
	listed         int
}

// claim is an allocated ResourceClaim.
type claim struct {
	name     types.NamespacedName
	uid      types.UID
	devices  []heldDevice
	reserved []types.UID
	listed   int
}

type heldDevice struct {
	pool        poolID
	name        string
	tolerations []corev1.Toleration
}

func (c *Controller) deviceFeeds() []feed {
	v := &c.devices
	return []feed{
		newFeed(c, claimsResource, &v.claimLink, c.observeClaim, func(list int) {
			for name, old := range v.claims {
				if old.listed != list {
					c.setClaim(name, nil, c.clock.now())
				}
			}
			c.devicesListed(claimsResource)
		}),
		newFeed(c, slicesResource, &v.sliceLink, c.observeSlice, func(list int) {
			for name, old := range v.slices {
				if old.listed != list {
					c.setSlice(name, nil, c.clock.now())
				}
			}
			c.devicesListed(slicesResource)
		}),
		newFeed(c, rulesResource, &v.ruleLink, c.observeRule, func(list int) {
			for _, old := range v.rules {
				if old.listed != list {
					c.removeRule(old, c.clock.now())
				}
			}
			c.devicesListed(rulesResource)
		}),
	}
}

// devicesListed lets devices evict once all three resources are known: half a list may lack a pool's newer slices.
func (c *Controller) devicesListed(resource string) {
	if v := &c.devices; !v.listed[resource] {
		v.listed[resource] = true
		for name := range v.claims {
			c.claimChanged(name, c.clock.now())
		}
	}
}

func (v *inventory) complete() bool {
	return v.listed[claimsResource] && v.listed[slicesResource] && v.listed[rulesResource]
}

// claimsOf names the claims that a pod uses: its own, those made from templates, and the one for its extended resources.
func claimsOf(p *corev1.Pod) (names []string) {
	for _, used := range p.Spec.ResourceClaims {
		if used.ResourceClaimName != nil {
			names = append(names, *used.ResourceClaimName)
		}
	}
	for _, made := range p.Status.ResourceClaimStatuses {
		if made.ResourceClaimName != nil {
			names = append(names, *made.ResourceClaimName)
		}
	}
	if extended := p.Status.ExtendedResourceClaimStatus; extended != nil {
		names = append(names, extended.ResourceClaimName)
	}
	return names
}

func (c *Controller) useClaims(p *pod, names []string) {
	if !c.options.Devices || slices.Equal(p.claims, names) {
		return
	}
	users := c.devices.users
	for _, name := range p.claims {
		if delete(users[p.claimName(name)], p); len(users[p.claimName(name)]) == 0 {
			delete(users, p.claimName(name))
		}
	}
	p.claims = names
	for _, name := range names {
		if users[p.claimName(name)] == nil {
			users[p.claimName(name)] = map[*pod]struct{}{}
		}
		users[p.claimName(name)][p] = struct{}{}
	}
}

func (p *pod) claimName(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: p.namespace, Name: name}
}

// claimOf returns nil for one that is not allocated.
func claimOf(seen *resourcev1.ResourceClaim) *claim {
	if seen.Status.Allocation == nil {
		return nil
	}
	held := &claim{name: types.NamespacedName{Namespace: seen.Namespace, Name: seen.Name}, uid: seen.UID}
	for _, consumer := range seen.Status.ReservedFor {
		held.reserved = append(held.reserved, consumer.UID)
	}
	for _, result := range seen.Status.Allocation.Devices.Results {
		device := heldDevice{pool: poolID{result.Driver, result.Pool}, name: result.Device}
		for _, t := range result.Tolerations {
			toleration := corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
			if t.Effect == resourcev1.DeviceTaintEffectNoExecute { // With any other, the API says that the seconds are ignored.
				toleration.TolerationSeconds = t.TolerationSeconds
			}
			device.tolerations = append(device.tolerations, toleration)
		}
		held.devices = append(held.devices, device)
	}
	return held
}

func (c *Controller) observeClaim(seen *resourcev1.ResourceClaim, how sighting) {
	held := claimOf(seen)
	if how.event == watch.Deleted {
		held = nil
	} else if held != nil {
		held.listed = how.list
	}
	c.setClaim(types.NamespacedName{Namespace: seen.Namespace, Name: seen.Name}, held, how.at)
}

func (c *Controller) setClaim(name types.NamespacedName, held *claim, now time.Time) {
	v := &c.devices
	if old := v.claims[name]; old != nil {
		for _, device := range old.devices {
			v.editPool(device.pool, func(p *pool) { delete(p.claims, old) })
		}
	}
	if delete(v.claims, name); held != nil {
		v.claims[name] = held
		for _, device := range held.devices {
			v.editPool(device.pool, func(p *pool) { p.claims[held] = struct{}{} })
		}
	}
	c.claimChanged(name, now)
}

func (c *Controller) claimChanged(name types.NamespacedName, now time.Time) {
	for p := range c.devices.users[name] {
		c.scheduleChanged(p, now)
	}
}

func (v *inventory) editPool(id poolID, edit func(*pool)) {
	p := v.pools[id]
	if p == nil {
		p = &pool{slices: map[*slice]struct{}{}, claims: map[*claim]struct{}{}}
		v.pools[id] = p
	}
	if edit(p); len(p.slices)+len(p.claims) == 0 {
		delete(v.pools, id)
	}
}

// evicting returns those that have the effect NoExecute. The API server dates every one.
func evicting(all []resourcev1.DeviceTaint, now time.Time, clock *clock) (taints []form) {
	for _, t := range all {
		if t.Effect != resourcev1.DeviceTaintEffectNoExecute {
			continue
		}
		start := now
		if !t.TimeAdded.IsZero() {
			start = clock.fromServer(t.TimeAdded.Time)
		}
		taints = append(taints, form{t.Key, t.Value, start})
	}
	return taints
}

func (c *Controller) observeSlice(seen *resourcev1.ResourceSlice, how sighting) {
	if how.event == watch.Deleted {
		c.setSlice(seen.Name, nil, how.at)
		return
	}
	s := &slice{
		origin: origin{slicesResource, seen.Name, seen.UID, seen.Generation}, listed: how.list,
		pool: poolID{seen.Spec.Driver, seen.Spec.Pool.Name}, poolGeneration: seen.Spec.Pool.Generation, taints: map[string][]form{},
	}
	for _, device := range seen.Spec.Devices {
		if taints := evicting(device.Taints, how.at, &c.clock); taints != nil {
			s.taints[device.Name] = taints
		}
	}
	c.setSlice(seen.Name, s, how.at)
}

func (c *Controller) setSlice(name string, s *slice, now time.Time) {
	v, old := &c.devices, c.devices.slices[name]
	if delete(v.slices, name); old != nil {
		v.editPool(old.pool, func(p *pool) { delete(p.slices, old) })
	}
	if s != nil {
		v.slices[name] = s
		v.editPool(s.pool, func(p *pool) { p.slices[s] = struct{}{} })
	}
	for _, changed := range []*slice{old, s} {
		if changed != nil && v.pools[changed.pool] != nil {
			for held := range v.pools[changed.pool].claims {
				c.claimChanged(held.name, now)
			}
		}
	}
}

// current returns the slices of the pool's newest generation. The API says to ignore the rest.
func (p *pool) current() (newest []*slice) {
	for s := range p.slices {
		if len(newest) > 0 && s.poolGeneration > newest[0].poolGeneration {
			newest = newest[:0]
		}
		if len(newest) == 0 || s.poolGeneration == newest[0].poolGeneration {
			newest = append(newest, s)
		}
	}
	return newest
}
