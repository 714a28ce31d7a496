package judge

import (
	"math/bits"
	"slices"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

type Requirement = oracle.Requirement

const (
	Untolerated          = oracle.Untolerated
	TolerationSeconds    = oracle.TolerationSeconds
	InfiniteToleration   = oracle.InfiniteToleration
	Cancellation         = oracle.Cancellation
	NoCollateral         = oracle.NoCollateral
	DefaultTolerations   = oracle.DefaultTolerations
	DaemonSetTolerations = oracle.DaemonSetTolerations
	NodeFailure          = oracle.NodeFailure
	DisruptionCondition  = oracle.DisruptionCondition
	Resync               = oracle.Resync
	GracefulDeletion     = oracle.GracefulDeletion
	TolerationUpdate     = oracle.TolerationUpdate
	TaintChange          = oracle.TaintChange
	TimeAdded            = oracle.TimeAdded
	TolerationOrder      = oracle.TolerationOrder
	Overflow             = oracle.Overflow
	Retry                = oracle.Retry
	PodIdentity          = oracle.PodIdentity
	StaleView            = oracle.StaleView
	DisruptionBudget     = oracle.DisruptionBudget
	ShutdownLoop         = oracle.ShutdownLoop
	RecoveredNode        = oracle.RecoveredNode
	EmptyEffect          = oracle.EmptyEffect
	RuleStatus           = oracle.RuleStatus
	DeviceResync         = oracle.DeviceResync
	ProfileCore          = oracle.ProfileCore
	ProfileStrict        = oracle.ProfileStrict
)

var Requirements, ParseRequirement = oracle.Requirements, oracle.ParseRequirement

var requirements = oracle.Requirements()

// requirementSet has one bit per requirement. A test fails if they outgrow it.
type requirementSet uint64

func setOf(some ...Requirement) requirementSet {
	var s requirementSet
	for _, r := range some {
		if i := slices.Index(requirements, r); i >= 0 {
			s |= 1 << i
		}
	}
	return s
}

func (s requirementSet) has(some requirementSet) bool { return s&some != 0 }

func (s requirementSet) size() int { return bits.OnesCount64(uint64(s)) }

// members splits the set into sets of one.
func (s requirementSet) members() []requirementSet {
	members := make([]requirementSet, 0, s.size())
	for ; s != 0; s &= s - 1 {
		members = append(members, s&-s)
	}
	return members
}

func (s requirementSet) list() []Requirement {
	var listed []Requirement
	for i, id := range requirements {
		if s&(1<<i) != 0 {
			listed = append(listed, id)
		}
	}
	return listed
}
