package report

import (
	"math"
	"time"
	"unicode/utf8"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// The geometry of a timeline, in SVG units. Its text is monospaced, so a label's width is known.
const (
	timelineWidth = 960
	plotLeft      = 170
	plotRight     = 750
	laneHeight    = 36
	axisHeight    = 24
	charWidth     = 7.3
	nameLength    = 21
	maxLanes      = 40
)

// timeline is a scenario laid out for the "timeline" template: time runs right, and each thing has a lane.
type timeline struct {
	Title string
	Ticks []label
	Lanes []*lane
	// Omitted counts the lanes beyond maxLanes.
	Omitted int

	end          judge.Seconds
	severalNodes bool
}

type lane struct {
	Y        int
	Name     label
	Bars     []bar
	Marks    []mark
	Captions []label
	Outcome  string
	// Wrong is true if the lane's pod went at the wrong time, or should have gone.
	Wrong bool
}

// bar is a span. Its Kind is a class in timeline.css, and so is a mark's.
type bar struct {
	Kind     string
	X, Width float64
	Tip      string
}

type mark struct {
	Kind string
	X    float64
	Tip  string
}

type label struct {
	X         float64
	Text, Tip string
}

// newTimeline returns nil for a scenario that did not run.
func newTimeline(s Result) *timeline {
	if s.History == nil {
		return nil
	}
	t := &timeline{Title: s.Name, end: max(judge.InSeconds(s.History.Until), judge.InSeconds(s.History.End), 1)}
	t.severalNodes = len(s.History.Nodes) > 1
	step := tickStep(t.end)
	for at := judge.Seconds(0); at <= t.end; at += step {
		t.Ticks = append(t.Ticks, label{X: t.x(at), Text: at.String()})
	}
	for _, node := range s.History.Nodes {
		t.addNode(node)
	}
	t.addDevices(s.History.DeviceRecord)
	t.addDisturbances(s.History)
	t.addLinkFaults(s.History)
	t.addPods(s)
	for _, l := range t.Lanes {
		l.fitCaptions()
	}
	return t
}

// tickStep is the smallest of 1, 2, 5, 10, 20 ... that gives at most 12 steps.
func tickStep(end judge.Seconds) judge.Seconds {
	for scale := judge.Seconds(1); ; scale *= 10 {
		for _, step := range []judge.Seconds{scale, 2 * scale, 5 * scale} {
			if end/step <= 12 {
				return step
			}
		}
	}
}

func (t *timeline) Width() int  { return timelineWidth }
func (t *timeline) Left() int   { return plotLeft }
func (t *timeline) Right() int  { return plotRight }
func (t *timeline) Bottom() int { return len(t.Lanes) * laneHeight }
func (t *timeline) Height() int { return t.Bottom() + axisHeight }

// PictureHeight leaves room for the legend, in a timeline that stands alone.
func (t *timeline) PictureHeight() int { return t.Height() + 56 }

func (t *timeline) x(at judge.Seconds) float64 {
	return math.Round(plotLeft + float64(min(max(at, 0), t.end)/t.end)*(plotRight-plotLeft))
}

func (t *timeline) addLane(name string) *lane {
	l := &lane{Y: len(t.Lanes)*laneHeight + 24, Name: label{Text: shorten(plain.Text(name), nameLength), Tip: name}}
	if len(t.Lanes) < maxLanes {
		t.Lanes = append(t.Lanes, l)
	} else {
		t.Omitted++
	}
	return l
}

func (t *timeline) addBar(l *lane, kind string, from, to judge.Seconds, tip string) {
	l.Bars = append(l.Bars, bar{kind, t.x(from), max(t.x(to)-t.x(from), 2), tip})
}

func (t *timeline) addMark(l *lane, kind string, at time.Duration, what string) {
	l.Marks = append(l.Marks, mark{kind, t.x(judge.InSeconds(at)), what + " at " + judge.InSeconds(at).String()})
}

func (t *timeline) addCaption(l *lane, at judge.Seconds, text string) {
	l.Captions = append(l.Captions, label{X: t.x(at), Text: plain.Text(text), Tip: text})
}

// fitCaptions moves a caption right if the one before needs the room, and cuts what would still overlap.
func (l *lane) fitCaptions() {
	const leastLength, gap = 24, 8
	var fitted []label
	free := 0.0
	for i, c := range l.Captions {
		c.X = max(c.X, free)
		room := int((timelineWidth - c.X) / charWidth)
		if i+1 < len(l.Captions) {
			room = min(room, max(int((l.Captions[i+1].X-gap-c.X)/charWidth), leastLength))
		}
		if room < 4 {
			break
		}
		c.Text = shorten(c.Text, room)
		free = math.Ceil(c.X + float64(utf8.RuneCountInString(c.Text))*charWidth + gap)
		fitted = append(fitted, c)
	}
	l.Captions = fitted
}
