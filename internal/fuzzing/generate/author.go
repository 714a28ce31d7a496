package generate

import (
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// In real time no step comes after lastRealStep, and deadlines after RealHorizon are not waited for.
const (
	lastRealStep = SetupGap + 4*Margin
	RealHorizon  = SetupGap + 5*Margin
)

// author writes one scenario: an opening that places pods and taints, then
// moves, each of which makes sense in the world that the last one left.
type author struct {
	dice
	Options
	style    style
	world    *world
	steps    []scenario.Step
	settings []scenario.Setting
	// now is the time of the step being written.
	now time.Duration
}

// style is drawn once for a scenario. With every oddity on at once, most pods
// would be evicted by the first taint and little would be left to get wrong.
type style struct {
	// unit is what most gaps and countdowns are multiples of.
	unit                                       time.Duration
	nodes, keys, values                        []string
	stamps, overlaps, mismatches, otherEffects bool
	edgeSeconds, rough, failures               bool
	// devices is empty for a scenario without them. bothKinds has one with them taint nodes too.
	devices   []string
	bothKinds bool
	// seconds, if set, are the tolerations to choose from.
	seconds        []int64
	zones, clutter bool
	// A brief scenario has few moves after its opening, and one that has ended has none.
	brief, ended bool
}

func newAuthor(d dice, options Options) *author {
	a := &author{dice: d, Options: options, world: replay(nil)}
	a.style = style{
		unit:         Margin,
		nodes:        NodeNames[:oneOf(d, 1, 1, 1, 1, 2, 2, 3)],
		keys:         TaintKeys[:oneOf(d, 1, 1, 2, 2, 2, 3, 4)],
		values:       oneOf(d, []string{""}, []string{""}, TaintValues[:1], append([]string{""}, TaintValues...)),
		stamps:       d.chance(40),
		overlaps:     d.chance(35),
		mismatches:   d.chance(35),
		otherEffects: d.chance(30),
		edgeSeconds:  d.chance(25),
	}
	a.style.rough = options.Rough && d.chance(20)
	if options.Comparisons && d.chance(30) {
		a.style.values = numericValues
	}
	if options.Devices && d.chance(67) {
		a.style.devices, a.style.bothKinds = DeviceNames[:oneOf(d, 1, 2, 2, 3)], d.chance(30)
	}
	if !options.RealTime {
		a.style.unit = oneOf(d, Margin, Margin, Margin, Margin, Margin, time.Minute, time.Minute, 30*time.Minute)
	}
	// Node lifecycle and heartbeats make a minute cost as much as a day without them, so these stay short.
	if a.style.failures = (options.Field || options.Failures && !options.RealTime) && d.chance(12); a.style.failures {
		a.styleForFailures()
	}
	if options.Field {
		a.takeToTheField()
	}
	return a
}

func (a *author) write() scenario.Scenario {
	a.opening()()
	moves := a.between(1, 8)
	switch {
	case a.style.ended:
		moves = 0
	case a.style.brief:
		moves = a.below(3)
	case a.RealTime:
		moves = a.between(1, 4)
	}
	for range moves {
		if !a.advance() {
			break
		}
		if a.comeBack() {
			continue
		}
		if a.roughen(40, a.linkFault) && !a.advance() {
			break
		}
		if !a.reprieve() {
			a.move()
		}
	}
	s := scenario.Scenario{Name: "generated", Steps: a.steps, Settings: a.settings}
	if a.style.ended || a.RealTime && a.style.failures {
		s.Until = Length(a.steps, a.now+3*Margin, 2*Margin)
		Settle(&s, s.Until+noticeTime)
		return s
	}
	if a.RealTime {
		s.Until = Length(a.steps, RealHorizon, 0)
		return s
	}
	// The idle tail is for subjects that evict long after they should have stopped.
	tail := oneOf(a.dice, 0, Margin, 2*a.style.unit, 6*time.Minute)
	if a.style.failures {
		tail = noticeTime
	}
	s.Until = Length(a.steps, a.world.Now+20*a.style.unit, tail)
	// A change that races a deadline may put it off for years; such a scenario is cut short.
	for a.world.openEnded {
		if Settle(&s, s.Until+24*time.Hour) {
			break
		}
		s.Steps = s.Steps[:len(s.Steps)-1]
	}
	return s
}

// open places the pods and the first taints, in either order: a subject learns
// of the one from a pod event and of the other from a node event.
func (a *author) open() {
	first, second := a.placePods, a.placeTaints
	if a.chance(30) {
		first, second = second, first
	}
	if a.hasDevices() {
		a.placeClaims()
	}
	if a.style.zones {
		a.placeZones()
	}
	if a.style.clutter {
		a.add(a.clutterNode())
	}
	first()
	if a.now += SetupGap; a.RealTime && a.style.failures {
		a.now = Margin // A workload needs time to start, and a failure to be noticed.
	}
	if a.chance(4) {
		a.add(a.refuseDeletes())
		a.now += Margin
	} else if a.roughen(25, a.writeFault) {
		a.now += Margin
	}
	second()
}

func (a *author) placePods() {
	most := 4
	if a.RealTime {
		most = 3
	}
	if a.Field && a.style.failures && a.chance(40) {
		a.add(a.createWorkload())
		most = 1
	}
	for _, name := range PodNames[:a.between(1, most)] {
		a.add(a.podNamed(name))
	}
}

func (a *author) placeTaints() {
	if a.style.failures {
		if a.add(a.firstFailure()); !a.chance(15) {
			return
		}
	}
	if a.hasDevices() {
		if a.add(oneOf(a.dice, a.taintDevice, a.setTaintRule)()); !a.style.bothKinds {
			return
		}
	}
	for i, node := range a.style.nodes {
		switch {
		case i > 0 && a.chance(50):
		case a.chance(30):
			a.add(scenario.SetTaints{Node: node, Taints: a.taints(2)})
		default:
			a.add(scenario.AddTaint{Node: node, Taint: a.taint()})
		}
	}
}

// advance picks the time of the next move, and reports whether there is one.
func (a *author) advance() bool {
	if a.RealTime {
		// A finished pod may be kept or not, so there is no telling which later changes would race its eviction.
		if scenario.Is[scenario.FinishPod](a.steps[len(a.steps)-1]) {
			return false
		}
		for a.now += Margin; near(a.now, a.world.deadlines) || near(a.now, a.world.recoveries); {
			a.now += Margin
		}
		return a.now <= lastRealStep
	}
	gap := a.style.unit * oneOf[time.Duration](a.dice, 1, 1, 1, 1, 2, 3)
	switch {
	case a.chance(15):
		if deadline, ok := a.nextDeadline(); ok {
			offset := oneOf(a.dice, 2*time.Second, time.Millisecond, 500*time.Millisecond, Margin)
			gap = deadline + oneOf(a.dice, -offset, offset, -offset, 0) - a.now
		}
	case a.chance(15):
		gap = oneOf(a.dice, time.Second, 2*time.Second, 300*time.Millisecond, time.Millisecond)
	}
	// Some time always passes: Kubernetes honours an edit made at the very
	// instant that a countdown began, which no real client could achieve.
	a.now += max(gap, time.Millisecond)
	return true
}

func (a *author) nextDeadline() (time.Duration, bool) {
	next := never
	for _, p := range a.world.pods {
		if p.due > a.now {
			next = min(next, p.due)
		}
	}
	return next, next <= a.now+20*a.style.unit
}

// add appends a step, unless in real time it would set up a race.
func (a *author) add(action scenario.Action) bool {
	steps := append(a.steps, scenario.Step{At: a.now, Action: action})
	if a.RealTime && !Roomy(steps) {
		return false
	}
	a.steps = steps
	a.world.apply(steps[len(steps)-1])
	return true
}

// liveNodes are those that have not been deleted. One always remains.
func (a *author) liveNodes() []string {
	return slices.DeleteFunc(slices.Clone(a.style.nodes), func(name string) bool { return a.world.Node(name).Deleted() })
}

func (a *author) liveNode() *scenario.NodeState { return a.world.Node(oneOf(a.dice, a.liveNodes()...)) }

// running reports whether p may still be there, on a node that is.
func (a *author) running(p *pod) bool {
	return !p.gone && max(p.due, a.world.calm())+time.Second > a.now && !p.Finished && (p.Node == "" || !a.world.Node(p.Node).Deleted())
}
