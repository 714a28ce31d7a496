package observe

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// WriteText tells of the pod in a line, and of a taint in a few more.
func (r Record) WriteText(w io.Writer, o report.TextOptions) error {
	line := moment(r.At) + "  " + plain.Text(r.Namespace+"/"+r.Name) + "  "
	switch {
	case r.Open:
		line += "is due, and still there"
	case r.Stayed():
		line += "was due, and stayed"
	default:
		line += plain.Text(string(r.Cause) + ", by " + r.By)
	}
	color := report.Yellow
	if r.Broke() {
		color = report.Red
	} else if r.Verdict == OnTime {
		color = report.Green
	}
	if r.Verdict != "" {
		line += "  " + o.Paint(color, strings.ToUpper(string(r.Verdict)))
	}
	for _, sentence := range r.Story {
		line += "\n      " + plain.Text(sentence)
	}
	_, err := io.WriteString(w, line+"\n")
	return err
}

func (l Loop) writeText(w io.Writer) error {
	line := fmt.Sprintf("%s  %s %s/%s  loop: it lost %d pods on node %s, the last at %s", moment(l.From), l.Kind, l.Namespace, l.Name, l.Pods, l.Node, moment(l.To))
	line = plain.Text(line)
	for _, f := range l.Findings {
		line += "\n      It breaks " + string(f.Requirement) + ", a known fault of Kubernetes"
		if f.Waived {
			line += " (waived)"
		}
		line += ": pods were bound to the node after it reported its shutdown."
	}
	_, err := io.WriteString(w, line+"\n")
	return err
}

// WriteText writes every record, and then the loops and the summary.
func (r *Results) WriteText(w io.Writer, o report.TextOptions) error {
	out := bufio.NewWriter(w)
	if err := r.Each(func(record Record) error { return record.WriteText(out, o) }); err != nil {
		return err
	}
	return cmp.Or(r.WriteSummary(out), out.Flush())
}

// Omission says what the report leaves out, or is "".
func (r *Results) Omission() string {
	if r.Summary.Omitted == 0 {
		return ""
	}
	return fmt.Sprintf("the report has scenarios for about %d pods of each verdict, and leaves out %d more; its JSON lists them all as pods", maxShown, r.Summary.Omitted)
}

// WriteSummary writes the loops, and counts the rest.
func (r *Results) WriteSummary(w io.Writer) error {
	if err := r.EachLoop(func(loop Loop) error { return loop.writeText(w) }); err != nil {
		return err
	}
	s := r.Summary
	went := "Pods that went: "
	if r.Covered.length() > 0 {
		went = "Pods that went " + between(r.Covered) + ": "
	}
	lines := []string{went + cmp.Or(tally(s.Causes, ByTaint, ByEvictionAPI, ByPreemption, ByKubelet, ByCollector, ByDelete), "none")}
	add := func(heading, counts string) {
		if counts != "" && counts != "0" {
			lines = append(lines, heading+counts)
		}
	}
	add("Evictions for a taint: ", tally(s.Verdicts, OnTime, Early, Late, Unknown))
	add("Pods that were due and stayed: ", fmt.Sprint(s.Stayed))
	add("The reference controller: ", tally(s.References, Same, Sooner, Later, Spared))
	add("Pods and loops that broke a requirement in force: ", fmt.Sprint(s.Broke))
	if len(s.Causes)+s.Stayed+s.Loops > 0 {
		lines[0] = "\n" + lines[0]
	}
	_, err := io.WriteString(w, strings.Join(lines, ".\n")+".\n")
	return err
}

func tally[K ~string](counts map[K]int, order ...K) string {
	var parts []string
	for _, key := range order {
		if counts[key] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[key], key))
		}
	}
	return strings.Join(parts, ", ")
}

// WriteJSON writes a stored report, with the summary and the records added. Those may not fit in memory, so they are written one by one.
func (r *Results) WriteJSON(w io.Writer, judged *report.Report) error {
	var text bytes.Buffer
	if err := judged.WriteJSON(&text); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = out.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n}\n"))) // Flush reports what goes wrong.
	separator := ",\n  \"summary\": "
	write := func(value any, indent string) error {
		text.Reset()
		err := plain.WriteJSON(&text, value)
		_, _ = out.WriteString(separator + strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n"+indent))
		separator = ",\n" + indent
		return err
	}
	list := func(name string, fill func() error) error {
		_, _ = out.WriteString(",\n  \"" + name + "\": [")
		separator = "\n    "
		err := fill()
		_, _ = out.WriteString("\n  ]")
		return err
	}
	records := func(stayed bool) func() error {
		return func() error {
			return r.Each(func(record Record) error {
				if record.Stayed() != stayed {
					return nil
				}
				return write(record, "    ")
			})
		}
	}
	err := cmp.Or(write(r.Summary, "  "), list("pods", records(false)), list("stayed", records(true)),
		list("loops", func() error { return r.EachLoop(func(loop Loop) error { return write(loop, "    ") }) }))
	_, _ = out.WriteString("\n}\n")
	return cmp.Or(err, out.Flush())
}
