package scenario

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
)

var sameMeaning = cmp.Options{cmpopts.IgnoreTypes(Position{}), cmpopts.IgnoreFields(Scenario{}, "RequirementPositions"), cmpopts.EquateEmpty()}

const clean = `apiVersion: evictcheck/v1
name: drain
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: pool, value: green, effect: NoExecute, tolerationSeconds: 60}
  - at: 1s
    taint: {key: pool, value: green, effect: NoExecute}
  - at: 90s
    untaint: {key: pool, effect: NoExecute}
until: 100s
expect:
  web: 61s
`

var cleanScenario = Scenario{
	Name: "drain",
	Steps: []Step{
		{Action: CreatePod{Name: "web", Node: "worker", Tolerations: []corev1.Toleration{
			{Key: "pool", Value: "green", Effect: "NoExecute", TolerationSeconds: new(int64(60))},
		}}},
		{At: time.Second, Action: AddTaint{Node: "worker", Taint: Taint{Key: "pool", Value: "green", Effect: "NoExecute"}}},
		{At: 90 * time.Second, Action: RemoveTaint{Node: "worker", Key: "pool", Effect: "NoExecute"}},
	},
	Until:  100 * time.Second,
	Expect: []Expectation{{Pod: "web", At: 61 * time.Second}},
}

// edited returns the clean file with each old text replaced by the new one after it.
func edited(oldNew ...string) string {
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(clean, oldNew[i]) {
			panic("not in the clean file: " + oldNew[i])
		}
	}
	return strings.NewReplacer(oldNew...).Replace(clean)
}

func mustRead(t testing.TB, text string) []Scenario {
	t.Helper()
	scenarios, err := Read("f.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const toleration, taint = "{key: pool, value: green, effect: NoExecute, tolerationSeconds: 60}", "{key: pool, value: green, effect: NoExecute}"
	crlf := edited("\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	tabbedJSON, _ := json.MarshalIndent(cleanScenario, "", "\t")
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             crlf,
		"CR":               edited("\n", "\r"),
		"byte-order mark":  "\uFEFF" + clean,
		"joined with cat":  "\uFEFF---\n\uFEFF" + clean,
		"PowerShell":       powerShell,
		"no final newline": strings.TrimSpace(clean),
		"comments":         "# déjà vu\n" + edited("\n", " # why\n"),
		"idle tabs":        edited("steps:\n", "steps:\n\t\n\t# first\n"),
		"empty documents":  "---\n---\n# none\n---\n" + clean + "...\n---\n",
		"anchor and merge": "x-taint: &t " + taint + "\n" + edited(taint, "*t", toleration, "{<<: *t, tolerationSeconds: 60}"),
		"merge precedence": edited(taint, "{<<: [{key: pool, value: red}, {key: other, effect: NoExecute}], value: green}"),
		"JSON":             string(tabbedJSON),
		"JSON escapes":     `{"$schema": "https:\/\/x \ud83d\ude00",` + string(tabbedJSON[1:]),
		"JSON list":        "[" + string(tabbedJSON) + "]",
		"times":            edited("90s", "1m30s", "100s", "100", "at: 1s", "at: 1.0", "61s", "1m 1s", "at: 0s", `at: "0"`),
		"zero-padded time": edited("100s", "0100"),
		"quoted seconds":   edited("Seconds: 60", `Seconds: "60"`),
		"float seconds":    edited("Seconds: 60", "Seconds: 60.0"),
		"kubectl taints":   edited(taint, "pool=green:NoExecute", "{key: pool, effect: NoExecute}", "pool:NoExecute-"),
		"kubectl get":      edited("        - "+toleration, "      - effect: NoExecute\n        key: pool\n        tolerationSeconds: 60\n        value: green"),
		"nulls":            edited(taint, "{key: pool, value: green, effect: NoExecute, timeAdded: null}", "steps:", "links:\nsteps:"),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff([]Scenario{cleanScenario}, mustRead(t, text), sameMeaning); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestScalarsStayAsTyped(t *testing.T) {
	for _, word := range []string{"y", "no", "on", "true", "1.10", "010", "1e3", "0x1f", "1_000", "2024-01-02"} {
		s := mustRead(t, edited("pool", word, "green", word))[0]
		if got := s.Steps[1].Action.(AddTaint).Taint; got.Key != word || got.Value != word {
			t.Errorf("%s was read as %+v", word, got)
		}
	}
}

func TestSeveralScenariosInAFile(t *testing.T) {
	second := cleanScenario
	second.Name = "second"
	line1, _ := json.Marshal(cleanScenario)
	line2, _ := json.Marshal(second)
	for _, text := range []string{clean + "---\n" + edited("drain", "second"), string(line1) + "\n" + string(line2)} {
		if diff := cmp.Diff([]Scenario{cleanScenario, second}, mustRead(t, text), sameMeaning); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPositions(t *testing.T) {
	s := mustRead(t, clean+"requirements: [retry, overflow]\n")[0]
	got := []string{s.Position.String(), s.Expect[0].Position.String(), s.RequirementPositions[1].String()}
	if diff := cmp.Diff([]string{"f.yaml:1:1", "f.yaml:15:3", "f.yaml:16:23"}, got); diff != "" {
		t.Error(diff)
	}
}

// wantErrors checks that each line of err starts with its want; "..." in one stands for any text.
func wantErrors(t *testing.T, err error, wants ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", wants)
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(wants) {
		t.Fatalf("got:\n%v\nwant %q", err, wants)
	}
	for i, want := range wants {
		if start, rest, _ := strings.Cut(want, "..."); !strings.HasPrefix(lines[i], start) || !strings.Contains(lines[i], rest) {
			t.Errorf("got  %s\nwant %s", lines[i], want)
		}
	}
}

func TestErrorsNameThePlaceTheCauseAndTheFix(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"misspelt field":     {edited("tolerationSeconds", "tolerationSecond"), `f.yaml:8:56: step 1: unknown field "tolerationSecond"; did you mean "tolerationSeconds"?`},
		"misspelt step":      {edited("createPod", "creatPod"), `f.yaml:5:5: step 1: unknown step "creatPod"; did you mean "createPod"?`},
		"unknown step":       {edited("untaint", "reboot"), `f.yaml:12:5: step 3: unknown step "reboot"; ...bootNode`},
		"outdented field":    {edited("  - at: 1s\n", "  - at: 1s\n    node: a\n"), `f.yaml:10:5: step 2: unknown field "node"; ...indented under it`},
		"two actions":        {edited("  - at: 90s\n", "    deleteNode: {node: a}\n  - at: 90s\n", "untaint: {key: pool, effect: NoExecute}", "deletePod: {pod: web}"), `f.yaml:9:5: step 2: a step does one thing`},
		"no action":          {edited("    untaint: {key: pool, effect: NoExecute}\n", ""), `f.yaml:11:5: step 3: the step does nothing`},
		"no space":           {edited("untaint: {key: pool", "untaint: {key:pool"), `f.yaml:12:15: step 3: unknown field "key:pool"; put a space after the colon`},
		"effect's case":      {edited("NoExecute, tol", "noexecute, tol"), `f.yaml:8:45: step 1: unknown effect "noexecute"; did you mean "NoExecute"?`},
		"repeated field":     {clean + "until: 5s\n", `f.yaml:16:1: "until" is already set on line 13`},
		"repeated name":      {clean + "---\n" + clean, `f.yaml:18:7: the name "drain" is already used by the scenario on line 1`},
		"missing field":      {edited("until: 100s\n", ""), `f.yaml:1:1: a scenario needs "until"`},
		"null name":          {edited("name: drain", "name: null"), `f.yaml:2:7: name needs a value; ...write "null"`},
		"empty node":         {edited("name: web", "name: web\n      node: \"\""), `f.yaml:7:13: step 1: node is empty`},
		"apiVersion":         {edited("/v1", "/v2"), `f.yaml:1:13: apiVersion must be evictcheck/v1, not "evictcheck/v2"`},
		"tab":                {edited("    taint", "\ttaint"), `f.yaml:10:1: the line is indented with a tab`},
		"no-break space":     {edited("    taint", "\u00a0\u00a0\u00a0\u00a0taint"), `f.yaml:10:1: ...no-break spaces`},
		"indentation":        {edited("    untaint", "   untaint"), `f.yaml:12:4: invalid YAML: ...indentation`},
		"Markdown":           {"```yaml\n" + clean, `f.yaml:1:1: this is a Markdown fence`},
		"no-break colon":     {edited("apiVersion: ", "apiVersion:\u00a0"), `f.yaml:1:12: a no-break space follows the colon`},
		"no space, block":    {edited("name: drain", "name:drain"), `f.yaml:2:5: put a space after the colon`},
		"unclosed brace":     {edited("green, effect: NoExecute}", "green, effect: NoExecute"), `f.yaml:10:5: invalid YAML: ...closing bracket`},
		"unknown anchor":     {edited("100s", "*end"), `f.yaml:13:1: invalid YAML: unknown anchor`},
		"tag":                {edited("name: web", "name: !env web"), `f.yaml:6:13: the YAML tag "!env"`},
		"Latin-1":            {"# d\xe9j\xe0\n" + clean, `f.yaml:1:4: ...save the file as UTF-8`},
		"escape character":   {edited("drain", "\x1b[2J"), `f.yaml:2:7: control character '\x1b'`},
		"escape in a name":   {edited("name: drain", `name: "\e[2J"`), `f.yaml:2:7: "\x1b[2J" is not a valid scenario name`},
		"manifest":           {"apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n", `f.yaml:1:1: this is a Kubernetes manifest of kind "Pod"...evictcheck audit`},
		"empty file":         {"# nothing\n", `f.yaml: the file holds no scenario`},
		"clock time":         {edited("90s", "1:30"), `f.yaml:11:9: step 3: at "1:30" is not a valid time; ...1m30s`},
		"space in a number":  {edited("100s", "1 00s"), `f.yaml:13:8: until "1 00s" is not a valid time`},
		"timestamp":          {edited("green, effect: NoExecute}", "green, effect: NoExecute, timeAdded: 2024-01-02T03:04:05Z}"), `f.yaml:10:68: step 2: timeAdded ...offsets from the scenario's start`},
		"seconds with unit":  {edited("Seconds: 60", "Seconds: 1m"), `f.yaml:8:75: step 1: ...write 60`},
		"octal seconds":      {edited("Seconds: 60", "Seconds: 060"), `f.yaml:8:75: step 1: ...write 60 or 48`},
		"fractional seconds": {edited("Seconds: 60", "Seconds: 1.5"), `f.yaml:8:75: step 1: ...whole number`},
		"too many seconds":   {edited("Seconds: 60", "Seconds: 9223372036854775808"), `f.yaml:8:75: step 1: ...does not fit in 64 bits`},
		"taint, no effect":   {edited("{key: pool, value: green, effect: NoExecute}", "pool=green"), `f.yaml:10:12: step 2: ...has no effect`},
		"after until":        {edited("100s", "80s"), `f.yaml:11:9: step 3: at 1m30s is after until (1m20s)`},
		"expect's pod":       {edited("web: 61s", "wbe: 61s"), `f.yaml:15:3: expect names "wbe"...did you mean "web"?`},
		"expect's value":     {edited("61s", "never"), `f.yaml:15:8: ...or "kept"`},
		"place in JSON":      {"{\"apiVersion\": \"evictcheck/v1\", \"name\": \"a\", \"until\": 1,\n\t\"steps\": [{\"at\": 0, \"taint\": \"a:Evict\"}]}", `f.yaml:2:31: step 1: unknown effect "Evict"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read("f.yaml", strings.NewReader(c.text))
			wantErrors(t, err, c.want)
		})
	}
}

func TestAllErrorsComeAtOnce(t *testing.T) {
	text := edited("name: drain", "name: Drain", "NoExecute, tolerationSeconds", "noexecute, tolerationsSeconds", "at: 1s", "at: soon") +
		"---\n" + edited("web: 61s", "db: 61s")
	_, err := Read("f.yaml", strings.NewReader(text))
	wantErrors(t, err, `f.yaml:2:7: ...did you mean "drain"?`, "f.yaml:8:45: step 1: unknown effect", "f.yaml:8:56: step 1: unknown field",
		"f.yaml:9:9: step 2: at", "f.yaml:31:3: expect names")
}
