// Package judge decides whether each pod in a history was evicted when its
// tolerations say, and only then.
//
// [Judge] is a pure function: it has no client, clock or I/O, so a saved
// [History] can be judged again under any [Waivers]. [Plan] gives a scenario's
// windows without running it.
//
// Each requirement has a file, check_NAME.go or deviation_NAME.go, and excuse.go
// lists what is not the subject's doing. A pod's life is cut into views (view.go),
// each view gets the windows that the rule and the waivers allow (allowance.go),
// and the eviction is held against them (eviction.go). A history is at fault only
// if it is wrong for every instant in its intervals.
package judge
