package judge

import (
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// check is a requirement that is not a deviation. Each has a file of its own, and sets only the hooks that it needs.
type check struct {
	requirement oracle.Requirement
	// prepares sets its own fields of the judgement, before any pod is blamed.
	prepares func(*judgement)
	// blames gives the cause, if a pod's time was wrong in this way and no waiver explains it; or else "".
	blames func(*life, *view) string
	// echoes reports whether a pod's wrong time only follows from a fault that examines will tell.
	echoes func(*judgement, *life, Finding) bool
	// examines finds its other faults, and reports whether there was anything to look at.
	examines func(*judgement) (findings []Finding, tested bool)
	// tested reports whether a wrong subject would have been caught by the pod's time.
	tested func(*judgement, *life) bool
	// unproven says why a history in which nothing failed still does not show it to be kept, or returns "".
	unproven func(*judgement) string
	// foreseen reports, of a history on paper, whether a run will give examines something to look at.
	foreseen func(*judgement) bool
}

// A wrong time is named after the first check that blames it.
var checks = []*check{
	&resync, &noCollateral, &untolerated, &tolerationSeconds, &cancellation, &infiniteToleration,
	&disruptionCondition, &defaultTolerations, &daemonSetTolerations, &gracefulDeletion, &nodeFailure, &ruleStatus, &shutdownLoop,
}

func finding(r oracle.Requirement, pod, message string) Finding {
	return Finding{Requirement: r, Requirements: []oracle.Requirement{r}, Pod: pod, Message: message, Cause: message}
}
