package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// These types keep to Ant's JUnit.xsd, the strictest schema in use.

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Package    string          `xml:"package,attr"`
	ID         int             `xml:"id,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       string          `xml:"time,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Hostname   string          `xml:"hostname,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Out        junitText       `xml:"system-out"`
	Err        junitText       `xml:"system-err"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Skipped *junitProblem `xml:"skipped"`
	Error   *junitProblem `xml:"error"`
	Failure *junitProblem `xml:"failure"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

type junitText struct {
	Text string `xml:",chardata"`
}

// WriteJUnit writes a test case for each scenario. A waived scenario passes and
// an inconclusive one is an error; the suite's output is the verbose text report.
func (r *Report) WriteJUnit(w io.Writer) error {
	var text strings.Builder
	if err := r.WriteText(&text, TextOptions{Verbose: true}); err != nil {
		return err
	}
	suite := newJUnitSuite(r.Started, r.Took)
	suite.Properties, suite.Out = r.junitProperties(), junitText{text.String()}
	for _, s := range r.Scenarios {
		suite.add(r.Baseline.judge(s))
	}
	if note := r.CoreWaived(); note != "" {
		suite.add(junitCase{Name: "core is kept", Class: "evictcheck.run", Time: junitTime(0), Skipped: &junitProblem{Message: note}})
	}
	if r.ExitStatus() == ExitUnjudged && suite.Errors == 0 {
		// Readers of JUnit take a suite with no failure for a success.
		suite.add(unjudgedCase("no scenario was judged"))
	}
	if r.Baseline != nil {
		suite.add(baselineCase(r.Baseline))
	}
	return suite.write(w)
}

// WriteJUnitError writes a JUnit file for a run that ended with an error and no report.
// The command line tells it which credentials the error might quote.
func WriteJUnitError(w io.Writer, run Run, cause error) error {
	suite := newJUnitSuite(run.Started, judge.InSeconds(run.Took))
	suite.Properties = []junitProperty{{"toolVersion", plain.Text(run.ToolVersion)}}
	suite.add(unjudgedCase(secretsOf(run).Text(cause.Error())))
	return suite.write(w)
}

func newJUnitSuite(started time.Time, took judge.Seconds) junitSuite {
	return junitSuite{
		Name: "evictcheck", Package: "evictcheck", Hostname: "localhost",
		Time: junitTime(took), Timestamp: started.UTC().Format("2006-01-02T15:04:05"),
	}
}

func unjudgedCase(why string) junitCase {
	first, _, _ := strings.Cut(why, "\n")
	return junitCase{
		Name: "the run can be judged", Class: "evictcheck.run", Time: junitTime(0),
		Error: &junitProblem{Message: plain.Text(first), Type: "unjudged", Text: plain.Lines(why)},
	}
}

func (s *junitSuite) write(w io.Writer) error {
	data, err := xml.MarshalIndent(junitSuites{Suites: []junitSuite{*s}}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func newJUnitCase(s Result) junitCase {
	c := junitCase{Name: plain.Text(s.Name), Class: "evictcheck", Time: junitTime(0)}
	if s.History != nil {
		c.Time = junitTime(max(judge.InSeconds(s.History.End), 0))
	}
	problem := &junitProblem{Type: string(s.Verdict), Text: plain.Lines(strings.Join(s.details(), "\n"))}
	if story := s.Story(); len(story) > 0 {
		problem.Message = plain.Text(story[0])
	}
	switch s.Verdict {
	case judge.Fail:
		problem.Type = cmp.Or(join(s.Broke()), problem.Type)
		c.Failure = problem
	case judge.Inconclusive:
		c.Error = problem
	case judge.Skipped:
		c.Skipped = &junitProblem{Message: problem.Message}
	}
	return c
}

// judge makes a scenario's case agree with the exit status, if there is a baseline: it fails if it got worse, and is skipped if it fails as it did.
func (c *Comparison) judge(s Result) junitCase {
	name, test := s.Name, newJUnitCase(s)
	if change, worse := c.worse(name); worse {
		test.Skipped, test.Failure = nil, cmp.Or(test.Failure, &junitProblem{Message: plain.Text(change.String()), Type: "worse", Text: plain.Lines(strings.Join(s.details(), "\n"))})
		return test
	}
	problem := cmp.Or(test.Failure, test.Error)
	if c == nil || problem == nil || slices.ContainsFunc(c.Unknown, func(change Change) bool { return change.Scenario == name }) {
		return test
	}
	test.Failure, test.Error = nil, nil
	test.Skipped = &junitProblem{Message: "no worse than the baseline: " + problem.Message}
	return test
}

func baselineCase(comparison *Comparison) junitCase {
	c := junitCase{Name: "no worse than the baseline", Class: "evictcheck.baseline", Time: junitTime(0)}
	if len(comparison.Worse) > 0 {
		c.Failure = &junitProblem{Message: plain.Text(comparison.String()), Type: "worse"}
		for _, change := range comparison.Worse {
			c.Failure.Text += plain.Text(change.Scenario+": "+change.String()) + "\n"
		}
	}
	return c
}

func (r *Report) junitProperties() []junitProperty {
	properties := []junitProperty{
		{"toolVersion", r.ToolVersion},
		{"target", r.Target},
		{"cluster", r.Cluster},
		{"kubernetesVersion", r.KubernetesVersion},
		{"subject", r.Subject()},
		{"profile", r.Policy()},
		{"slack", r.Slack().String()},
		{"command", r.Command},
	}
	for _, s := range r.Standings() {
		properties = append(properties, junitProperty{"requirement." + string(s.ID), string(s.Status)})
	}
	for i, p := range properties {
		properties[i].Value = plain.Text(p.Value)
	}
	return properties
}

func junitTime(s judge.Seconds) string { return fmt.Sprintf("%.3f", float64(s)) }
