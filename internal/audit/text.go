package audit

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// page is a report on its way to a terminal.
type page struct {
	Report
	out *bufio.Writer
}

func (p page) line(format string, args ...any) {
	fmt.Fprintln(p.out, plain.Text(fmt.Sprintf(format, args...)))
}

// WriteText writes the report for people, and if asked names each file that was passed over.
func (r Report) WriteText(w io.Writer, listPassedOver bool) error {
	p := page{r, bufio.NewWriter(w)}
	for _, c := range r.Countdowns {
		p.countdown(c)
	}
	for _, f := range r.Warnings {
		p.finding("WARN", f)
	}
	for _, f := range r.Notes {
		p.finding("NOTE", f)
	}
	for _, u := range r.Unexamined {
		p.line("SKIP  %s", unexamined(u))
	}
	entries := len(r.Countdowns) + len(r.Warnings) + len(r.Notes) + len(r.Unexamined)
	if listPassedOver {
		entries += len(r.PassedOver)
		for _, file := range r.PassedOver {
			p.line("SKIP  %s  [%s]", file.File, file.Reason)
		}
	}
	if entries > 0 {
		p.line("")
	}
	p.totals()
	p.passedOver(listPassedOver)
	p.caveats()
	if r.WhatIf != nil {
		p.answer(r.WhatIf)
	}
	return p.out.Flush()
}

func unexamined(u manifest.Unexamined) string {
	holder := u.Source
	if u.Object != (manifest.Ref{}) {
		holder = Finding{Object: u.Object, Source: u.Source}.heading()
	}
	if u.Path == "" {
		return holder + ": its tolerations were not examined"
	}
	return holder + ": the tolerations at " + u.Path + " were not examined"
}

func (p page) countdown(c Countdown) {
	when := Fate{Evicted: true, Earliest: c.Earliest, Latest: c.Latest}.when(p.Now)
	if c.Device != "" {
		c.Taint += " on device " + c.Device
	}
	p.line("DUE   %s on %s: %s, for %s", c.Pod, c.Node, when, c.Taint)
	if c.KeptByRule {
		p.line("      that is what Kubernetes does, and the rule keeps it: %s", c.Kubernetes.Why)
	} else if c.Kubernetes.Why != "" {
		p.line("      what Kubernetes does: %s; %s", c.Kubernetes.when(p.Now), c.Kubernetes.Why)
	}
	if c.late == nil { // Otherwise its warning has the remedy.
		p.remedy(c.Fix, c.Commands)
	}
}

func (p page) finding(label string, f Finding) {
	p.line("%s  %s  [%s]", label, f.heading(), f.Check)
	p.line("      %s", f.Message)
	if p.remedy(f.Fix, f.Commands); len(f.Pods) > 0 && len(f.Commands) > 0 {
		p.line("           and likewise for the others, which --output json lists")
	}
	if f.Scenario != "" {
		p.line("      see: evictcheck run %s", f.Scenario)
	}
}

func (f Finding) heading() string {
	if f.Source == "" {
		return f.Object.String()
	}
	return fmt.Sprintf("%s (%s)", f.Object, f.Source)
}

func (p page) remedy(fix string, commands []string) {
	p.line("      fix: %s", fix)
	for i, command := range commands {
		label := "run:"
		if i > 0 {
			label = " or:"
		}
		p.line("      %s %s", label, command)
	}
}

func (p page) totals() {
	if p.Empty() {
		p.line("Nothing to audit: the input has no workload and no pod, only %s and %s.", count(p.Read.Nodes, "node"), count(p.Read.Other, "other object"))
		return
	}
	found := []string{count(len(p.Warnings), "warning")}
	if len(p.Notes) > 0 {
		found = append(found, count(len(p.Notes), "note"))
	}
	if p.Ignored > 0 {
		found = append(found, fmt.Sprint(p.Ignored, " ignored"))
	}
	read := []string{count(p.Read.Workloads, "workload"), count(p.Read.Pods, "pod"), count(p.Read.Nodes, "node")}
	if p.Read.Claims > 0 {
		read = append(read, count(p.Read.Claims, "claim"))
	}
	p.line("%s, %s under a countdown. Read %s and %s.", strings.Join(found, ", "), count(p.counting, "pod"), strings.Join(read, ", "), count(p.Read.Other, "other object"))
}

func (p page) passedOver(listed bool) {
	if len(p.PassedOver) == 0 {
		return
	}
	hint := "; --list-skipped names each"
	if listed {
		hint = ""
	}
	p.line("Passed over %s that cannot be audited as Kubernetes objects%s.", count(len(p.PassedOver), "file"), hint)
	files := map[manifest.Reason]int{}
	for _, file := range p.PassedOver {
		files[file.Reason]++
	}
	if n := files[manifest.Unrendered]; n > 0 {
		p.line("Templates were not read (%s): %s.", count(n, "file"), manifest.Unrendered.Remedy())
	}
	if n := files[manifest.Patch]; n > 0 {
		p.line("Kustomize patches that set tolerations were not read (%s): %s.", count(n, "file"), manifest.Patch.Remedy())
	}
}

func (p page) caveats() {
	if p.PodsOnUnknownNodes > 0 {
		p.line("Countdowns are unknown for %s whose Node was not read; %s gives both.", count(p.PodsOnUnknownNodes, "pod"), nodesAndPods)
	}
	if len(p.DevicesUnread) > 0 {
		p.line("Device taints are unknown: not allowed to list %s.", strings.Join(p.DevicesUnread, ", "))
	}
	if d := p.Defaults; d.From == fromPods && d.Defaults != stock.UsualDefaults {
		p.line("Going by the pods, the cluster's default tolerations are %ds for not-ready and %ds for unreachable; --default-toleration-seconds overrides that.", d.NotReady, d.Unreachable)
	}
	if slices.ContainsFunc(p.Countdowns, func(c Countdown) bool { return c.Device == "" }) {
		p.line("Objects do not show when Kubernetes' timers began: a restart of its controller, an edited toleration or an earlier taint gives another time.")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
