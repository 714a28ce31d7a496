package report_test

import (
	"encoding/json"
	"html"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/evictcheck/evictcheck/internal/report/reporttest"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// inspect runs in the page, and leaves what the browser made of it in an element.
const inspect = `<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = (selector, root) => root.querySelector(selector).getBoundingClientRect();
const middle = r => (r.left + r.right) / 2;
const first = document.querySelector("section"), tick = text => middle(all(".tick", first).find(t => t.textContent == text).getBoundingClientRect());
const secondsAt = x => (x - tick("0s")) / (tick("20s") - tick("0s")) * 20;
const result = {
  foreign: all("script, img, iframe, link, object").length - 1 + performance.getEntriesByType("resource").length,
  description: first.querySelector(".prose").textContent,
  brokenLinks: all("a[href^='#']").filter(a => !document.querySelector(a.hash)).length,
  tooWide: document.documentElement.scrollWidth > innerWidth,
  clipped: all("svg").flatMap(svg => all("text", svg).filter(t => {
    const inner = t.getBoundingClientRect(), outer = svg.getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  })).map(t => t.textContent),
  evictedAt: secondsAt(middle(box(".evicted", first))),
  windowEnd: secondsAt(box(".window", first).right),
  editAt: secondsAt(middle(box(".edit", first))),
};
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(result);
</script>`

func TestPageInChromium(t *testing.T) {
	// Without the page's own policy, a script that slipped in would run, and so can the inspection.
	page := regexp.MustCompile(`<meta http-equiv.*>`).ReplaceAllString(written(t, reporttest.WithMarkup().WriteHTML), "")
	dom := reporttest.Chromium(t, page+inspect, "--dump-dom")
	match := regexp.MustCompile(`<output>(.*)</output>`).FindStringSubmatch(dom)
	if match == nil {
		t.Fatalf("the inspection did not finish:\n%s", dom)
	}
	var got struct {
		Foreign, BrokenLinks         int
		Description                  string
		TooWide                      bool
		Clipped                      []string
		EvictedAt, WindowEnd, EditAt float64
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(match[1])), &got); err != nil {
		t.Fatal(err)
	}
	if got.Foreign != 0 || got.BrokenLinks != 0 || got.TooWide || len(got.Clipped) > 0 || got.Description != plain.Text(reporttest.Markup) {
		t.Errorf("got %+v", got)
	}
	near := func(got, want float64) bool { return got > want-0.2 && got < want+0.2 }
	if !near(got.EditAt, 4) || !near(got.WindowEnd, 12.5) || !near(got.EvictedAt, 21.2) {
		t.Errorf("read off the axis, the edit, the window's end and the eviction are at %.1f, %.1f and %.1f", got.EditAt, got.WindowEnd, got.EvictedAt)
	}
}

func TestPageFollowsTheColorScheme(t *testing.T) {
	page := written(t, reporttest.EveryVerdict().WriteHTML)
	for scheme, dark := range map[string]bool{"0": true, "1": false} {
		shot := filepath.Join(t.TempDir(), "page.png")
		reporttest.Chromium(t, page, "--screenshot="+shot, "--blink-settings=preferredColorScheme="+scheme)
		file, err := os.Open(shot)
		if err != nil {
			t.Fatal(err)
		}
		picture, err := png.Decode(file)
		file.Close()
		if err != nil {
			t.Fatal(err)
		}
		isDark := func(x, y int) bool { return color.GrayModel.Convert(picture.At(x, y)).(color.Gray).Y < 128 }
		ink := 0
		for x := range 1000 {
			for y := range 60 {
				if isDark(x, y) != dark {
					ink++
				}
			}
		}
		if isDark(1, 1) != dark || ink < 500 {
			t.Errorf("dark %t: the background is dark: %t, and the heading has %d contrasting pixels", dark, isDark(1, 1), ink)
		}
	}
}
