package stock

import "time"

// The controller manager's default settings.
const (
	monitorPass = 5 * time.Second
	// silenceAllowed counts from the last heartbeat, which may be heartbeatPeriod old when the node dies.
	silenceAllowed  = 50 * time.Second
	heartbeatPeriod = 10 * time.Second
	// A zone's nodes are tainted one at a time, this far apart.
	taintPace, troubledTaintPace = 10 * time.Second, 100 * time.Second
	smallZone                    = 50
)

// How long after it fails a lone node gets its NoExecute taint.
var (
	NotReadyDelay = Span{0, monitorPass}
	SilentDelay   = Span{silenceAllowed - heartbeatPeriod, silenceAllowed + monitorPass}
)

// Outage is the state of a failed node's surroundings.
type Outage struct {
	// ReadyNodes counts the whole cluster, and the rest the node's zone.
	ReadyNodes             int
	ZoneNodes, ZoneUnready int
	// Queued is how many of the zone's other failed nodes wait for their taint.
	Queued int
}

// troubled leaves out a zone that is down altogether, which is tainted at the usual pace.
func (o Outage) troubled() bool {
	return o.ZoneUnready >= 3 && o.ZoneUnready < o.ZoneNodes && o.ZoneUnready*100 >= o.ZoneNodes*55
}

// Halt says why Kubernetes taints no failed node here, or returns "" if it does.
func (o Outage) Halt() string {
	switch {
	case o.ReadyNodes == 0:
		return "Kubernetes taints no failed node while no node is Ready"
	case o.troubled() && o.ZoneNodes <= smallZone:
		return "Kubernetes taints no failed node while 55% or more of a small zone is down"
	}
	return ""
}

// Queue is the longest that a node waits for its turn.
func (o Outage) Queue() time.Duration {
	if o.troubled() {
		return time.Duration(o.Queued+1) * troubledTaintPace
	}
	return time.Duration(o.Queued) * taintPace
}
