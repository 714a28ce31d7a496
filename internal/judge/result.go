package judge

import (
	"math"
	"strconv"
	"time"

	"github.com/evictcheck/evictcheck/pkg/oracle"
)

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
	Exercised []oracle.Requirement
	Pods      []Outcome
	// Loops lists the workloads whose pods were replaced again and again.
	Loops []Loop
}

// Finding is one thing that the history shows to be wrong.
type Finding struct {
	// Requirement is the first of Requirements, which has several if it takes several waivers.
	Requirement  oracle.Requirement   `json:"requirement"`
	Requirements []oracle.Requirement `json:"requirements"`
	Pod          string               `json:"pod"`
	Waived       bool                 `json:"waived"`
	// Message tells the story without the pod's name: "evicted at 21.2s, due at 11s: ...".
	Message string `json:"message"`

	Kind Kind `json:"kind,omitempty"`
	// EvictedAt and DueAt are set for a pod that was evicted, and for one that had a deadline.
	EvictedAt *Seconds `json:"evictedAt,omitempty"`
	DueAt     *Seconds `json:"dueAt,omitempty"`
	// Cause is the part of Message that says why it is wrong.
	Cause string `json:"cause,omitempty"`
	// Likewise lists the other pods that met the same fault.
	Likewise []string `json:"likewise,omitempty"`
	// AllowedUntil is the latest time at which a late pod could have gone.
	AllowedUntil *Seconds `json:"allowedUntil,omitempty"`
}

// Pods returns Pod and those that are Likewise.
func (f Finding) Pods() []string { return append([]string{f.Pod}, f.Likewise...) }

// Kind says what a finding is about, where that is an eviction or a workload.
type Kind string

// A pod went Early or Late (perhaps never), or Unmarked by DisruptionTarget.
// A workload's pods were Fed to a node that was shutting down, or it StayedDown.
const (
	Early      Kind = "early"
	Late       Kind = "late"
	Unmarked   Kind = "unmarked"
	Fed        Kind = "fed"
	StayedDown Kind = "stayedDown"
)

// Seconds is a time in a result, to the millisecond. It prints to a tenth.
type Seconds float64

// InSeconds rounds d.
func InSeconds(d time.Duration) Seconds { return Seconds(math.Round(d.Seconds()*1000) / 1000) }

func (s Seconds) String() string {
	// Adding zero turns a negative zero into zero.
	return string(append(strconv.AppendFloat(make([]byte, 0, 24), math.Round(float64(s)*10)/10+0, 'f', -1, 64), 's'))
}

func clock(t time.Duration) string { return Seconds(t.Seconds()).String() }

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
	// Countdown is what Why is about, or nil if no taint reached the pod then.
	Countdown *Countdown
	// EvictedAt is when the eviction was seen, or nil.
	EvictedAt *time.Duration
	// KilledAt is when a shutdown of its node ended it, or nil.
	KilledAt *time.Duration
	// Waited, from [Explain] alone, means that it is a workload's, which fitted no node at first.
	Waited bool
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
	Exercised []oracle.Requirement
	// LeftOpen lists those that it may name without testing them: the rule has come to allow either answer.
	LeftOpen []oracle.Requirement
	// Settled is when the last eviction that is due by the scenario's end would be overdue.
	Settled time.Duration
}
