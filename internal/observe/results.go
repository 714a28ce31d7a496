package observe

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/observe/spool"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// maxShown bounds the histories in a report that have one verdict, besides those that are the first to speak of a requirement.
const maxShown = 200

// Results is all that a ledger found. The records are on disk once they are many.
type Results struct {
	// Covered is the time that the input spans.
	Covered Span
	Summary Summary
	// Unfinished says why the input ended before it should have, if it did.
	Unfinished error

	records spool.Sorted[Record]
	loops   spool.Sorted[Loop]
	err     error

	// evictions and kept are the histories that a report shows, of pods that went or were due, and of those that rightly stayed.
	evictions, kept []report.Entry
	shown           map[shelf]int
	told            map[testimony]bool
}

type shelf struct {
	verdict judge.Verdict
	kept    bool
}

type testimony struct {
	verdict     judge.Verdict
	requirement oracle.Requirement
}

// Summary counts all the records, however many.
type Summary struct {
	Causes     map[Cause]int      `json:"causes"`
	Verdicts   map[Verdict]int    `json:"verdicts"`
	References map[Comparison]int `json:"reference"`
	Stayed     int                `json:"stayed"`
	Loops      int                `json:"loops"`
	// Broke counts the pods and loops that broke a requirement in force.
	Broke int `json:"broke"`
	// Omitted counts the evictions whose histories the report has no room for.
	Omitted int `json:"omitted,omitempty"`
}

func newResults() *Results {
	return &Results{
		Summary: Summary{Causes: map[Cause]int{}, Verdicts: map[Verdict]int{}, References: map[Comparison]int{}},
		shown:   map[shelf]int{}, told: map[testimony]bool{},
	}
}

func (r *Results) add(record Record) {
	s := &r.Summary
	if record.Stayed() {
		s.Stayed++
	} else if s.Causes[record.Cause]++; record.Verdict != "" {
		s.Verdicts[record.Verdict]++
	}
	if record.Reference != "" {
		s.References[record.Reference]++
	}
	if record.Broke() {
		s.Broke++
	}
	r.err = cmp.Or(r.err, r.records.Add(record.At, record))
}

func (r *Results) addLoop(loop Loop) {
	if r.Summary.Loops++; (Record{Findings: loop.Findings}).Broke() {
		r.Summary.Broke++
	}
	r.err = cmp.Or(r.err, r.loops.Add(loop.From, loop))
}

// keep offers a trial to the report. One in which the oracle found nothing to test says nothing.
func (l *Ledger) keep(t *trial) {
	rightlyKept := t.cause != ByTaint && len(t.findings) == 0 && t.doubt == ""
	record := t.record(Span{t.To, t.To})
	if c := t.outcome.Countdown; t.mistimed() != nil && t.cause != ByTaint && c != nil {
		record.Deadline = t.From.Add(c.Due.To)
	}
	switch {
	case !l.options.Filter.admits(record):
		return
	case t.doubt != "":
		t.history.Doubts, t.history.Conditions.Slack = []string{t.doubt}, l.slack()
		t.result = judge.Judge(t.history, l.options.Waivers)
	case t.result.Verdict == judge.Inconclusive, len(t.findings) == 0 && len(t.result.Findings) > 0: // Those are its namesake's.
		return
	}
	l.results.keep(entryOf(t.label(), "", t.From, t.history, t.result), rightlyKept)
}

func entryOf(name, about string, start time.Time, h judge.History, result judge.Result) report.Entry {
	if about != "" {
		about += " "
	}
	return report.Entry{Scenario: scenario.Scenario{Name: name, Description: about + "Times count from " + moment(start) + "."}, History: &h, Judged: &result}
}

func (r *Results) keep(entry report.Entry, rightlyKept bool) {
	verdict, news := entry.Judged.Verdict, false
	about := entry.Judged.Exercised
	for _, f := range entry.Judged.Findings {
		news = news || !r.told[testimony{"broken", f.Requirement}]
		r.told[testimony{"broken", f.Requirement}] = true
	}
	for _, id := range about {
		news = news || !r.told[testimony{verdict, id}]
		r.told[testimony{verdict, id}] = true
	}
	switch r.shown[shelf{verdict, rightlyKept}]++; {
	case rightlyKept && news:
		r.kept = append(r.kept, entry)
	case rightlyKept:
	case news || r.shown[shelf{verdict, false}] <= maxShown:
		r.evictions = append(r.evictions, entry)
	default:
		r.Summary.Omitted++
	}
}

// Report has a scenario for each pod that was judged. Pods that were rightly kept count only if an eviction was
// judged too, since they prove nothing about an evictor that does nothing.
func (r *Results) Report(run report.Run) *report.Report {
	entries := r.evictions
	if v := r.Summary.Verdicts; v[OnTime]+v[Early]+v[Late] > 0 {
		entries = slices.Concat(entries, r.kept)
	}
	run.Started, run.Took = r.Covered.From, r.Covered.length()
	return report.New(run, entries)
}

// Each visits the records in the order of their times.
func (r *Results) Each(visit func(Record) error) error {
	if r.err != nil {
		return r.err
	}
	return r.records.Each(visit)
}

// EachLoop visits the loops in the order of their beginnings.
func (r *Results) EachLoop(visit func(Loop) error) error { return r.loops.Each(visit) }

// Close removes what is on disk.
func (r *Results) Close() error { return errors.Join(r.records.Close(), r.loops.Close()) }
