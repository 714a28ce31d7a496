package scenario

import "time"

// Limits on a file. They bound the time and memory that reading it can take.
const (
	maxFileBytes = 1 << 20
	maxDepth     = 32
	// maxValues counts what a file holds once its aliases are expanded.
	maxValues   = 500_000
	maxProblems = 100
)

// Limits on a scenario.
const (
	maxSteps   = 5000
	maxPods    = 2000
	maxNodes   = 500
	maxDevices = 32
	maxClaims  = 2000
	// The API bounds a device's taints and a claim's tolerations, and a claim's pods.
	maxDeviceListed, maxClaimUsers = 16, 256
	// maxTaints bounds the taints that a node has at once.
	maxTaints = 1000
	// maxListed bounds the tolerations of a pod and the taints of a step.
	maxListed   = 100
	maxDuration = 365 * 24 * time.Hour
	// maxTimeAdded keeps the difference of any two offsets within a time.Duration.
	maxTimeAdded = 100 * maxDuration
	// maxNameLength lets every name serve as a label's value.
	maxNameLength = 63
)
