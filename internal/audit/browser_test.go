package audit

import (
	"encoding/json"
	"html"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/evictcheck/evictcheck/internal/report/reporttest"
)

// inspect runs in the page, and reads the first workload's chart as a person would: against its axes.
const inspect = `<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const section = document.querySelector("section"), line = section.querySelector(".ready");
const tick = text => all(".tick", section).find(t => t.textContent == text).x.baseVal[0].value;
const level = name => section.querySelector(name).y1.baseVal.value;
const points = Array.from({length: 2001}, (_, i) => line.getPointAtLength(line.getTotalLength() * i / 2000));
const down = points.filter(p => Math.abs(p.y - level(".none")) < 0.01), secondsAt = x => (x - tick("0s")) / (tick("2m") - tick("0s")) * 120;
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify({
  foreign: all("script, img, iframe, link, object").length - 1 + performance.getEntriesByType("resource").length,
  title: section.querySelector("h3").textContent,
  tooWide: document.documentElement.scrollWidth > innerWidth,
  clipped: all("svg").flatMap(svg => all("text", svg).filter(t => {
    const inner = t.getBoundingClientRect(), outer = svg.getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
  })).length,
  downFrom: secondsAt(down[0].x), downUntil: secondsAt(down.at(-1).x), endsWhole: Math.abs(points.at(-1).y - level(".whole")) < 0.01,
  returnAt: secondsAt(section.querySelector(".return").x1.baseVal.value),
});
</script>`

func TestTheOutagePageInChromium(t *testing.T) {
	const markup = `<img src=x onerror="document.title=1"></h3>`
	question := Question{LostNodes: []string{"n"}, ReturnAfter: 10 * time.Minute}
	r := reportOf(t, read(t, host("n", "a", 4), host("m", "b", 4), service("ReplicaSet", "", "")), Options{WhatIf: question})
	w := &r.WhatIf.Workloads[0]
	w.Workload.Name, w.Causes[0].Message, w.Caveats, r.WhatIf.LostNodes = markup, markup, []string{markup}, []string{markup}
	var page strings.Builder
	must(t, r.WriteHTML(&page))
	// Without the page's own policy, a script that slipped in would run, and so can the inspection.
	dom := reporttest.Chromium(t, regexp.MustCompile(`<meta http-equiv.*>`).ReplaceAllString(page.String(), "")+inspect, "--dump-dom")
	match := regexp.MustCompile(`<output>(.*)</output>`).FindStringSubmatch(dom)
	if match == nil {
		t.Fatalf("the inspection did not finish:\n%s", dom)
	}
	var got struct {
		Foreign, Clipped              int
		Title                         string
		TooWide, EndsWhole            bool
		DownFrom, DownUntil, ReturnAt float64
	}
	must(t, json.Unmarshal([]byte(html.UnescapeString(match[1])), &got))
	near := func(got, want float64) bool { return math.Abs(got-want) < 2 }
	if got.Foreign+got.Clipped > 0 || got.Title != "ReplicaSet "+markup || got.TooWide || !got.EndsWhole || !near(got.DownFrom, 0) || !near(got.DownUntil, 355) || !near(got.ReturnAt, 600) {
		t.Errorf("got %+v", got)
	}
}
