package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

func everyStep(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/every-step.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestMarshalWritesWhatAPersonWould(t *testing.T) {
	want := everyStep(t)
	got, err := Marshal(mustRead(t, want)[0])
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, kind := range actionKinds {
		if !strings.Contains(want, " "+kind+":") {
			t.Errorf("every-step.yaml has no %s", kind)
		}
	}
}

func TestMarshalPartsScenariosWithDashes(t *testing.T) {
	one := everyStep(t)
	s := mustRead(t, one)[0]
	if got, err := Marshal(s, s); err != nil || string(got) != one+"---\n"+one {
		t.Error(err, string(got))
	}
}

func checkRoundTrip(t *testing.T, s Scenario) {
	t.Helper()
	asYAML, err := Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	asJSON, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	var unmarshalled Scenario
	if err := json.Unmarshal(asJSON, &unmarshalled); err != nil {
		t.Fatal(err)
	}
	for _, got := range []Scenario{mustRead(t, string(asYAML))[0], mustRead(t, string(asJSON))[0], unmarshalled} {
		if diff := cmp.Diff(s, got, sameMeaning); diff != "" {
			t.Fatalf("%s\n%s", diff, asYAML)
		}
	}
}

// awkward draws valid scenarios whose words YAML would take for something else.
var awkward = rapid.Custom(func(t *rapid.T) Scenario {
	word := rapid.SampledFrom([]string{"a", "worker", "y", "no", "null", "true", "1.10", "010", "1e3", "0x1f", "2024-01-02", "kept"})
	span := rapid.Map(rapid.Int64Range(0, int64(maxDuration/100)), func(n int64) time.Duration { return time.Duration(n) })
	toleration := rapid.Custom(func(t *rapid.T) corev1.Toleration {
		return corev1.Toleration{Key: word.Draw(t, "key"), Value: word.Draw(t, "value"), Effect: "NoExecute", TolerationSeconds: rapid.Ptr(rapid.Int64(), true).Draw(t, "seconds")}
	})
	s := Scenario{
		Name:        word.Draw(t, "name"),
		Description: strings.TrimSpace(rapid.StringOf(rapid.RuneFrom([]rune("a :#-\n\t\"'\\{é😀\u2028<\x1b\x00\r\x7f\u0085\u009b\ufeff"))).Draw(t, "description")),
		Until:       maxDuration,
	}
	var at time.Duration
	uses := map[string]int{}
	for range rapid.IntRange(1, 10).Draw(t, "pods") {
		at += span.Draw(t, "gap")
		pod, node := word.Draw(t, "pod"), word.Draw(t, "node")
		taint := Taint{Key: word.Draw(t, "key"), Value: word.Draw(t, "value"), Effect: "NoExecute", TimeAdded: new(-span.Draw(t, "age"))}
		s.Steps = append(s.Steps,
			Step{At: at, Action: CreatePod{Name: pod, Node: node, Tolerations: rapid.SliceOfN(toleration, 0, 3).Draw(t, "tolerations")}},
			Step{At: at, Action: rapid.SampledFrom([]Action{
				AddTaint{node, taint}, SetTaints{node, []Taint{taint}}, SetTaints{Node: node}, DeletePod{pod}, SetNodeReady{node, Ready},
			}).Draw(t, "action")})
		uses[pod]++
		s.Expect = append(s.Expect, Expectation{Pod: PodLabel(pod, uses[pod]), At: at})
	}
	return s
})

func TestRoundTrip(t *testing.T) {
	checkRoundTrip(t, mustRead(t, everyStep(t))[0])
	for seed := range 300 {
		checkRoundTrip(t, awkward.Example(seed))
	}
}

func TestUnmarshalJSONValidates(t *testing.T) {
	for text, want := range map[string]string{
		`[]`: "a scenario must be one JSON object",
		`{}`: "invalid scenario: this is not a scenario",
		`{"apiVersion": "evictcheck/v1", "name": "a", "until": 1, "steps": [{"at": 0, "deletePod": {"pod": "p"}}]}`: "invalid scenario: step 1: unknown pod",
	} {
		wantErrors(t, json.Unmarshal([]byte(text), new(Scenario)), want)
	}
}

// FuzzRead checks that whatever is read is valid and can be written again, and
// that whatever is refused is refused with a place.
func FuzzRead(f *testing.F) {
	asJSON, _ := json.Marshal(cleanScenario)
	for _, seed := range []string{clean, everyStep(f), string(asJSON), bomb("{<<: [%s]}"), "x-a: &a {key: a}\n" + edited("key: pool", "<<: *a")} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		scenarios, err := Read("f", bytes.NewReader(data))
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				if !strings.HasPrefix(line, "f:") || strings.ContainsFunc(strings.TrimSuffix(line, "\n"), unicode.IsControl) {
					t.Fatalf("an error without a place, or with a control character: %q", line)
				}
			}
		}
		for _, s := range scenarios {
			if err := s.Validate(); err != nil {
				t.Fatal(err)
			}
			checkRoundTrip(t, s)
		}
	})
}

func ExampleRead() {
	_, err := Read("drain.yaml", strings.NewReader(`apiVersion: evictcheck/v1
name: drain
steps:
  - at: 0s
    taint: drain:noexecute
until: 10s
`))
	fmt.Println(err)
	// Output: drain.yaml:5:12: step 1: unknown effect "noexecute"; did you mean "NoExecute"?
}
