package shrink

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// Beyond these, to drop one thing at a time would take thousands of tries.
const manySteps, manyKeys = 24, 6

// withoutRuns returns what drop leaves for each half of count things, each quarter, and so on down to each one.
func withoutRuns(count int, drop func(from, to int) draft) (drafts []draft) {
	for run := (count + 1) / 2; run > 0; run /= 2 {
		for from := 0; from < count; from += run {
			drafts = append(drafts, drop(from, min(from+run, count)))
		}
	}
	return drafts
}

// inBulk returns d less runs of its steps or of its keys, if it has many.
func (d draft) inBulk() (drafts []draft) {
	if len(d.steps) > manySteps {
		drafts = withoutRuns(len(d.steps), func(from, to int) draft { return d.keep(func(i int) bool { return i < from || i >= to }) })
	}
	if keys := namesIn(d.steps).keys; len(keys) > manyKeys {
		drafts = append(drafts, withoutRuns(len(keys), func(from, to int) draft {
			return d.eachToleration(func(t *corev1.Toleration) bool { return !slices.Contains(keys[from:to], t.Key) }).
				eachTaint(func(t *scenario.Taint) bool { return !slices.Contains(keys[from:to], t.Key) }).keep(func(int) bool { return true })
		})...)
	}
	return drafts
}

// bulky reports whether a failure needs so much that finer edits would take too long, and help a reader little.
func (d draft) bulky() bool {
	return len(d.steps) > manySteps || len(namesIn(d.steps).keys) > 2*manyKeys
}
