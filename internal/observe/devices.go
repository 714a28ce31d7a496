package observe

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// hold is a pod's use of a device.
type hold struct {
	Allocated
	claim               string
	allocated, reserved Span
}

type device struct {
	holder
	slice      string
	generation int64
}

type taintRule struct {
	holder
	name     string
	selector DeviceID
}

type claim struct {
	results   []Allocated
	allocated Span
	// reserved has the UID of each pod that may use it.
	reserved map[string]Span
}

// devices follows the taints of slices and rules, and which pods they reach.
type devices struct {
	published map[DeviceID]*device
	bySlice   map[string][]DeviceID
	// rules has a record for each selector that a rule of each name has had.
	rules  []*taintRule
	claims map[podName]*claim
	// claimsOf and pods are by a pod's UID, since a claim may be seen before its pod or after.
	claimsOf map[string][]podName
	pods     map[string]*pod
	users    map[DeviceID][]*pod
	// blind is when a write to any of them does not say what it wrote.
	blind spans
}

func newDevices() devices {
	return devices{
		published: map[DeviceID]*device{}, bySlice: map[string][]DeviceID{}, claims: map[podName]*claim{},
		claimsOf: map[string][]podName{}, pods: map[string]*pod{}, users: map[DeviceID][]*pod{},
	}
}

func (id DeviceID) String() string { return id.Driver + "/" + id.Pool + "/" + id.Device }

func (id DeviceID) selects(d DeviceID) bool {
	return cmp.Or(id.Driver, d.Driver) == d.Driver && cmp.Or(id.Pool, d.Pool) == d.Pool && cmp.Or(id.Device, d.Device) == d.Device
}

// taintSource is a slice's record of a device, or else that of the rule which is named.
type taintSource struct {
	*holder
	rule string
}

func (d *devices) sources(id DeviceID) (all []taintSource) {
	if published := d.published[id]; published != nil {
		all = append(all, taintSource{holder: &published.holder})
	}
	for _, r := range d.rules {
		if r.selector.selects(id) {
			all = append(all, taintSource{&r.holder, r.name})
		}
	}
	return all
}

// readable reports whether a sighting says what became of the object, and whether that has gone.
func (d *devices) readable(s Sighting) (ok, gone bool) {
	gone = s.Verb == Vanished || s.Verb == Deleted && (s.Object == nil || len(s.Object.Finalizers) == 0)
	if ok = s.Name != "" && (gone || s.whole()); !ok && (s.Verb != StatusSet || s.Resource == Claims) {
		d.blind.add(Span{s.From, s.To.Add(forgetAfter)})
	}
	return ok, gone
}

func (l *Ledger) seeSlice(s Sighting) {
	d := &l.devices
	ok, gone := d.readable(s)
	if !ok {
		return
	}
	before := d.bySlice[s.Name]
	delete(d.bySlice, s.Name)
	for i := 0; !gone && i < len(s.Object.Spec.Devices); i++ {
		spec := &s.Object.Spec
		id := DeviceID{spec.Driver, spec.Pool.Name, spec.Devices[i].Name}
		known := d.published[id]
		if known == nil {
			known = &device{}
			d.published[id] = known
		}
		if known.slice == "" || known.slice == s.Name || known.generation <= spec.Pool.Generation {
			known.slice, known.generation, d.bySlice[s.Name] = s.Name, spec.Pool.Generation, append(d.bySlice[s.Name], id)
			l.taintDevices(&known.holder, holderState{}, slices.Concat(spec.Devices[i].Taints, spec.Devices[i].Basic.Taints), s, d.users[id])
		}
	}
	for _, id := range before {
		if known := d.published[id]; known != nil && known.slice == s.Name && !slices.Contains(d.bySlice[s.Name], id) {
			known.slice = ""
			l.taintDevices(&known.holder, holderState{deleted: true}, nil, s, d.users[id])
		}
	}
}

func (l *Ledger) seeRule(s Sighting) {
	d := &l.devices
	ok, gone := d.readable(s)
	if !ok {
		return
	}
	selects := !gone && s.Object.Spec.Selector != nil && s.Object.Spec.Taint != nil
	current := func(r *taintRule) bool { return selects && r.name == s.Name && r.selector == *s.Object.Spec.Selector }
	if selects && !slices.ContainsFunc(d.rules, current) {
		d.rules = append(d.rules, &taintRule{name: s.Name, selector: *s.Object.Spec.Selector})
	}
	for _, r := range d.rules {
		if r.name != s.Name {
			continue
		}
		var users []*pod
		for id, pods := range d.users {
			if r.selector.selects(id) {
				users = append(users, pods...)
			}
		}
		if current(r) {
			l.taintDevices(&r.holder, holderState{}, []Taint{*s.Object.Spec.Taint}, s, users)
		} else {
			l.taintDevices(&r.holder, holderState{deleted: true}, nil, s, users)
		}
	}
}

func (l *Ledger) taintDevices(h *holder, next holderState, taints []Taint, s Sighting, users []*pod) {
	if s.SetsTaints = s.Verb == Updated || s.Verb == Watched; h.write(next, taints, s, l.vague()) {
		for _, p := range users {
			l.reckon(p, s.To)
		}
	}
}

func (l *Ledger) seeClaim(s Sighting) {
	d, name := &l.devices, podName{s.Namespace, s.Name}
	ok, gone := d.readable(s)
	if !ok {
		return
	}
	old, now := cmp.Or(d.claims[name], &claim{}), &claim{allocated: s.Span, reserved: map[string]Span{}}
	if delete(d.claims, name); !gone {
		d.claims[name], now.results = now, s.Object.Status.Allocation.Devices.Results
		if slices.EqualFunc(old.results, now.results, func(a, b Allocated) bool { return a.DeviceID == b.DeviceID }) {
			now.allocated = old.allocated
		}
		for _, user := range s.Object.Status.ReservedFor {
			now.reserved[user.UID] = cmp.Or(old.reserved[user.UID], s.Span)
		}
	}
	for uid := range old.reserved {
		if d.claimsOf[uid] = slices.DeleteFunc(d.claimsOf[uid], func(c podName) bool { return c == name }); len(d.claimsOf[uid]) == 0 {
			delete(d.claimsOf, uid)
		}
		// The oracle knows no pod that loses its devices.
		if _, kept := now.reserved[uid]; !kept && d.pods[uid] != nil && d.pods[uid].exposed {
			d.pods[uid].blind.add(Span{s.To.Add(Patience), endless})
		}
	}
	for uid := range now.reserved {
		if d.claimsOf[uid] = append(d.claimsOf[uid], name); d.pods[uid] != nil {
			d.adopt(d.pods[uid])
			l.reckon(d.pods[uid], s.To)
		}
	}
}

// adopt gives a pod the devices of the claims that are reserved for it.
func (d *devices) adopt(p *pod) {
	d.pods[p.uid] = p
	for _, name := range d.claimsOf[p.uid] {
		c := d.claims[name]
		for _, result := range c.results {
			if !slices.ContainsFunc(p.holds, func(h hold) bool { return h.claim == name.name && h.DeviceID == result.DeviceID }) {
				p.holds = append(p.holds, hold{result, name.name, c.allocated, c.reserved[p.uid]})
				d.users[result.DeviceID] = append(d.users[result.DeviceID], p)
			}
		}
	}
}

func (d *devices) release(p *pod) {
	delete(d.pods, p.uid)
	for _, held := range p.holds {
		if d.users[held.DeviceID] = slices.DeleteFunc(d.users[held.DeviceID], func(user *pod) bool { return user == p }); len(d.users[held.DeviceID]) == 0 {
			delete(d.users, held.DeviceID)
		}
	}
}

func (d *devices) forget(before time.Time) {
	maps.DeleteFunc(d.published, func(_ DeviceID, known *device) bool { return known.obsolete(before) })
	d.rules = slices.DeleteFunc(d.rules, func(r *taintRule) bool { return r.obsolete(before) })
}
