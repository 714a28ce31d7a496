package audit

import (
	"io"
	"time"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// Report is the result of an audit.
type Report struct {
	Now        time.Time       `json:"now"`
	Read       manifest.Counts `json:"read"`
	Defaults   Defaults        `json:"defaultTolerationSeconds"`
	Countdowns []Countdown     `json:"countdowns"`
	Warnings   []Finding       `json:"warnings"`
	Notes      []Finding       `json:"notes"`
	// Ignored counts the warnings and notes that the ignore list dropped.
	Ignored int     `json:"ignored,omitempty"`
	WhatIf  *Answer `json:"whatIf,omitempty"`
	// PodsOnUnknownNodes counts the pods whose countdown is unknown, since their Node was not read.
	PodsOnUnknownNodes int                   `json:"podsOnUnknownNodes"`
	PassedOver         []manifest.PassedOver `json:"passedOver,omitempty"`
	// Unexamined has all that holds tolerations and was not audited.
	Unexamined []manifest.Unexamined `json:"unexamined,omitempty"`
	Problems   []Problem             `json:"errors,omitempty"`
	// Unread lists the resources that the cluster would not list.
	Unread []string `json:"unread,omitempty"`
	// DevicesUnread lists those about devices. The audit is whole for nodes without them.
	DevicesUnread []string `json:"devicesUnread,omitempty"`

	// counting is how many pods have a countdown.
	counting int
	examined bool
}

// Empty reports whether the input had nothing to audit, so that no warning means nothing.
func (r Report) Empty() bool { return !r.examined && len(r.Warnings) == 0 }

// Problem is something under a folder that should have been audited, and could not be.
type Problem struct {
	Source  string `json:"source"`
	Message string `json:"message"`

	place manifest.Place
}

func problemsOf(found []manifest.Problem) []Problem {
	var problems []Problem
	for _, p := range found {
		problems = append(problems, Problem{p.Place.String(), p.Err.Error(), p.Place})
	}
	return problems
}

// WriteJSON writes the report for programs.
func (r Report) WriteJSON(w io.Writer) error {
	return plain.WriteJSON(w, struct {
		APIVersion string `json:"apiVersion"`
		Report
	}{scenario.APIVersion, r})
}
