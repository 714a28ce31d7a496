package oracle

import "time"

// Verdict is the answer for one scenario.
type Verdict string

// The verdicts. [Judge] never gives Skipped: a skipped scenario has no history.
const (
	Pass         Verdict = "pass"
	Waived       Verdict = "waived"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// Result is what [Judge] makes of a history.
type Result struct {
	Verdict Verdict
	// Reason says why the verdict is inconclusive.
	Reason   string
	Findings []Finding
	// Exercised lists the requirements that a wrong subject would have been caught breaking.
	Exercised []Requirement
	Pods      []Outcome
	// Loops lists the workloads whose pods were replaced again and again.
	Loops []Loop
}

// Finding is one thing that the history shows to be wrong.
type Finding struct {
	// Requirement is the first of Requirements, which has several if it takes several waivers.
	Requirement  Requirement   `json:"requirement"`
	Requirements []Requirement `json:"requirements"`
	Pod          string        `json:"pod"`
	Waived       bool          `json:"waived"`
	// Message tells the story without the pod's name: "evicted at 21.2s, due at 11s: ...".
	Message string `json:"message"`
}

// Outcome sets what the rule gives for one pod beside what became of it.
type Outcome struct {
	// Pod is the pod's label.
	Pod string
	// Windows are the spans in which the rule lets it be evicted, with no waiver.
	// A To of [Never] has no end. If there are none, it must be kept.
	Windows []Interval
	// Required is true if it may not be kept to the end.
	Required bool
	// Why gives the cause of its deadline, or of its having none.
	Why string
	// EvictedAt is when the eviction was seen, or nil.
	EvictedAt *time.Duration
}

// Loop is a workload that burned through pods.
type Loop struct {
	Workload  string  `json:"workload"`
	Pods      int     `json:"pods"`
	PerSecond float64 `json:"perSecond"`
}

// Forecast is what [Plan] expects of a scenario.
type Forecast struct {
	// Pods have the rule's exact windows, with no slack; EvictedAt is nil.
	Pods []Outcome
	// Exercised lists the requirements that a run with the given slack would test.
	Exercised []Requirement
	// Settled is when the last eviction that is due by the scenario's end would be overdue.
	Settled time.Duration
}
