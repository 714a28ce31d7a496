package audit

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/audit/rehearsal"
	"github.com/evictcheck/evictcheck/internal/report"
)

//go:embed whatif.html
var whatIfPage string

// chartedWorkloads keeps the page of a large cluster quick to open.
const chartedWorkloads = 200

// The chart's plot, in the units of its viewBox.
const (
	plotLeft, plotRight = 60.0, 930.0
	plotTop             = 10.0
	tallPlot, flatPlot  = 200.0, 56.0
)

type htmlPage struct {
	Report
	Totals, Provenance string
	All                *chart
	Charted, Listed    []htmlWorkload
	Findings           []Finding
}

type htmlWorkload struct {
	rehearsal.Recovery
	Story, Course, Tone string
	Chart               chart
}

type chart struct {
	Label, Path               string
	Height, Left, Right       float64
	Top, Bottom, Return, Axis float64
	Whole                     int
	Ticks                     []tick
}

type tick struct {
	X     float64
	Label string
}

var tones = map[rehearsal.Outcome]string{rehearsal.Never: "bad", rehearsal.Unknown: "warn", rehearsal.Recovers: "good", rehearsal.WithNode: "faint"}

// WriteHTML writes the answer to a what-if as one page that needs no script, no network and no other file.
func (r Report) WriteHTML(w io.Writer) error {
	a := r.WhatIf
	p := htmlPage{Report: r, Totals: a.totals(), Provenance: a.provenance(), Findings: r.Warnings}
	end := max(a.ReturnAfterSeconds, 10)
	for _, w := range a.Workloads {
		end = max(end, w.Ready[len(w.Ready)-1].Seconds)
	}
	// What never mends is drawn for a while after the last change, but not through all the hours that proved it.
	end = min(max(end*1.15, 300), max(a.PlayedSeconds, end))
	for i, w := range a.Workloads {
		row := htmlWorkload{Recovery: w, Story: story(w), Course: course(w), Tone: tones[w.Outcome]}
		if i >= chartedWorkloads {
			p.Listed = append(p.Listed, row)
			continue
		}
		row.Chart = a.chart("Ready replicas: "+row.Course, w.Ready, w.Replicas, end, flatPlot)
		p.Charted = append(p.Charted, row)
	}
	if points, whole := sumOf(a.Workloads); whole > 0 {
		p.All = new(a.chart("Ready replicas of all these workloads", points, whole, end, tallPlot))
	}
	return template.Must(report.Templates().New("whatif").Parse(whatIfPage)).Execute(w, p)
}

// sumOf leaves out the DaemonSets, which no one misses on a node that is down.
func sumOf(workloads []rehearsal.Recovery) (points []rehearsal.Point, whole int) {
	for _, w := range workloads {
		if w.Outcome == rehearsal.WithNode {
			continue
		}
		last := w.Replicas
		for _, point := range w.Ready {
			points, last = append(points, rehearsal.Point{Seconds: point.Seconds, Ready: point.Ready - last}), point.Ready
		}
		whole += w.Replicas
	}
	slices.SortStableFunc(points, func(a, b rehearsal.Point) int { return cmp.Compare(a.Seconds, b.Seconds) })
	ready := whole
	for i := range points {
		ready += points[i].Ready
		points[i].Ready = ready
	}
	return points, whole
}

func (a *Answer) chart(label string, points []rehearsal.Point, whole int, end, height float64) chart {
	c := chart{Label: label, Left: plotLeft, Right: plotRight, Top: plotTop, Bottom: plotTop + height, Axis: plotTop + height + 18, Height: plotTop + height + 24, Whole: whole}
	// A stretch before the outage shows the fall.
	lead := end / 30
	x := func(seconds float64) float64 { return plotLeft + (seconds+lead)/(end+lead)*(plotRight-plotLeft) }
	y := func(ready int) float64 { return c.Bottom - float64(min(ready, whole))/float64(whole)*height }
	var path strings.Builder
	fmt.Fprintf(&path, "M%g %g", plotLeft, y(whole))
	for _, point := range points {
		fmt.Fprintf(&path, "H%.1fV%.1f", x(point.Seconds), y(point.Ready))
	}
	c.Path = fmt.Sprintf("%sH%g", &path, plotRight)
	if a.ReturnAfterSeconds > 0 {
		c.Return = x(a.ReturnAfterSeconds)
	}
	const mostTicks = 10
	steps := []float64{10, 30, 60, 120, 300, 600, 1800, 3600, 2 * 3600, 6 * 3600, 24 * 3600, 48 * 3600}
	step := steps[max(slices.IndexFunc(steps, func(step float64) bool { return end/step <= mostTicks }), 0)]
	for at := 0.0; at <= end; at += step {
		c.Ticks = append(c.Ticks, tick{x(at), terse(seconds(at))})
	}
	return c
}

// terse writes 5m for 5m0s.
func terse(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
