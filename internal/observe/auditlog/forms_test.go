package auditlog_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/auditlog"
)

func quoted(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

func indented(s string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(s), "", "  ")
	return out.String()
}

func gzipped(s string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return out.String()
}

func members(line string) (m map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(line), &m)
	return m
}

// asAKS has the columns of the table AKSAudit, as az prints them.
func asAKS(line string) string {
	m, row := members(line), map[string]any{}
	for column, member := range map[string]string{
		"Stage": "stage", "Verb": "verb", "RequestUri": "requestURI", "UserAgent": "userAgent", "RequestReceivedTime": "requestReceivedTimestamp", "StageReceivedTime": "stageTimestamp",
	} {
		row[column] = m[member]
	}
	for column, member := range map[string]string{
		"User": "user", "ObjectRef": "objectRef", "ResponseStatus": "responseStatus", "RequestObject": "requestObject", "ResponseObject": "responseObject",
	} {
		row[column] = string(m[member])
	}
	text, _ := json.Marshal(row)
	return string(text)
}

// asGKE is a LogEntry with an AuditLog in it.
func asGKE(line string) string {
	var e struct {
		Verb, UserAgent, StageTimestamp string
		User                            struct{ Username string }
		ObjectRef                       struct{ APIGroup, Resource, Subresource, Namespace, Name string }
		ResponseStatus                  struct{ Code int }
		RequestObject, ResponseObject   json.RawMessage
	}
	_ = json.Unmarshal([]byte(line), &e)
	ref, group := e.ObjectRef, "core"
	if ref.APIGroup != "" {
		group = ref.APIGroup
	}
	path := []string{group, "v1", "namespaces", ref.Namespace, ref.Resource, ref.Name, ref.Subresource}
	if ref.Namespace == "" {
		path = slices.Delete(path, 2, 4)
	}
	text, _ := json.Marshal(map[string]any{"timestamp": e.StageTimestamp, "operation": map[string]bool{"first": true, "last": true}, "protoPayload": map[string]any{
		"methodName": "io.k8s.core.v1." + ref.Resource + "." + e.Verb, "resourceName": strings.TrimRight(strings.Join(path, "/"), "/"),
		"authenticationInfo": map[string]string{"principalEmail": e.User.Username}, "requestMetadata": map[string]string{"callerSuppliedUserAgent": e.UserAgent},
		"status":  map[string]int{"code": map[int]int{403: 7, 404: 5, 409: 10, 422: 3}[e.ResponseStatus.Code]},
		"request": e.RequestObject, "response": e.ResponseObject,
	}})
	return regexp.MustCompile(`(Seconds":\d+)`).ReplaceAllString(string(text), "$1.0")
}

func forms(log string) map[string][]string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	each := func(separator string, change func(string) string) string {
		changed := make([]string, len(lines))
		for i, line := range lines {
			changed[i] = change(line)
		}
		return strings.Join(changed, separator)
	}
	join, half := func(some []string) string { return strings.Join(some, "\n") }, len(lines)/2
	shuffled := slices.Clone(lines)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(log, "\n", "\r\n"))
	eventList := `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + strings.Join(lines, ",") + `]}`
	messages := each(",", func(line string) string { return `{"timestamp":1,"message":` + quoted(line) + `}` })
	azure := func(line string) string { return `{"category":"kube-audit","properties":{"log":` + quoted(line) + `}}` }
	return map[string][]string{
		"gzipped":                  {gzipped(log)},
		"UTF-16, with CRLF":        {utf16},
		"rotated, newest first":    {join(lines[half:]), "", gzipped(join(lines[:half]))},
		"exports that overlap":     {log, join(lines[half:])},
		"from servers, unordered":  {join(shuffled[:half]), join(shuffled[half:])},
		"cut at both ends":         {lines[0][100:] + "\n" + log + lines[0][:90]},
		"cut by a crash":           {each("\n", func(line string) string { return lines[0][:70] + line })},
		"numbers as text":          {regexp.MustCompile(`((?:Seconds|code)":)(\d+)`).ReplaceAllString(log, `$1"$2"`)},
		"times with a space":       {regexp.MustCompile(`((?:Received|stage)Timestamp":"[\d-]+)T`).ReplaceAllString(log, "$1 ")},
		"an EventList":             {eventList},
		"an EventList, indented":   {indented(eventList)},
		"an EventList, very long":  {eventList[:len(eventList)-1] + `,"padding":"` + strings.Repeat("x", 2<<20) + "\"}\n" + lines[0]},
		"through jq":               {each("\n", indented)},
		"an array, a line each":    {"[\n" + strings.Join(lines, ",\n") + "\n]"},
		"EKS, filter-log-events":   {indented(`{"events":[` + messages + `],"searchedLogStreams":[]}`)},
		"EKS, a subscription":      {gzipped(`{"messageType":"CONTROL_MESSAGE","logEvents":[{"message":"hello"}]}{"messageType":"DATA_MESSAGE","logEvents":[` + messages + `]}`)},
		"EKS, an export":           {each("\n", func(line string) string { return "2026-01-01T00:00:00.000Z " + line })},
		"AKS, a storage account":   {each("\n", azure)},
		"AKS, an event hub":        {`{"records":[` + each(",", azure) + `]}`},
		"AKS, AzureDiagnostics":    {"[" + each(",", func(line string) string { return `{"log_s":` + quoted(line) + `}` }) + "]"},
		"AKS, the table AKSAudit":  {indented("[" + each(",", asAKS) + "]")},
		"GKE, gcloud logging read": {indented("[" + each(",", asGKE) + "]")},
		"GKE, a sink":              {each("\n", asGKE)},
		"both stages": {each("\n", func(line string) string {
			m := members(line)
			m["stage"], m["stageTimestamp"] = json.RawMessage(`"RequestReceived"`), m["requestReceivedTimestamp"]
			delete(m, "responseStatus")
			delete(m, "responseObject")
			received, _ := json.Marshal(m)
			return string(received) + "\n" + line
		})},
	}
}

func TestEveryFormReadsAlike(t *testing.T) {
	log := recorded(t)
	want := why(t, log).brief()
	for name, inputs := range forms(log) {
		if got := why(t, inputs...).brief(); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestWhatIsWrongWithTheInputIsNamed(t *testing.T) {
	good := remove(1, "bob", pod{})
	for input, want := range map[string]string{
		"hello\n":                                "log1: it holds no audit entry",
		`{"verb":"get","stageTimestamp":"noon"}`: "log1: no entry has a time",
		`{"kind":"Report"}`:                      "log1: it holds no audit entry",
		"{\n \"items\": [" + secret + "]}":       "log1: it is not valid JSON at byte 13",
		"kind: List\nitems: [\n- " + secret:      "log1: document 1 is not valid YAML at its line 2",
		"\x1f\x8b" + strings.Repeat("junk", 10):  "log1: gzip: invalid header",
	} {
		_, err := judgeAll(t, observe.Options{}, input)
		if _, users := errors.AsType[auditlog.InputError](err); !users || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
	long := gzipped(good + recorded(t))
	for input, want := range map[string]string{
		good + good[:50] + "\n" + good:  "log1:2: the line is cut short or damaged",
		long[:len(long)/2]:              "log1: it ends early, and was read up to there",
		"[\n" + good + "," + good[:200]: "log1: it ends early, and was read up to there",
	} {
		if o := why(t, input); !slices.Contains(o.notes, want) || !strings.HasPrefix(o.brief(), "web delete bob") {
			t.Errorf("got %q and %q, want %q", o.brief(), o.notes, want)
		}
	}
	var reader auditlog.Reader
	endless := io.MultiReader(strings.NewReader(`{"verb":"`), repeated('x'))
	if err := reader.Read("endless", endless); err == nil || !strings.Contains(err.Error(), "endless: line 1: ") || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Error(err)
	}
}

type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(r)}, len(p))), nil
}

func fuzzWith(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		o, err := judgeAll(t, observe.Options{}, input)
		if _, users := errors.AsType[auditlog.InputError](err); err != nil && !users {
			t.Fatal(err)
		}
		for _, r := range o.records {
			if (r.Cause == observe.ByTaint || r.Stayed()) && r.Verdict == "" || (r.Verdict == observe.Unknown) != (r.Reason != "") || r.Reason != "" && r.Findings != nil {
				t.Errorf("%+v", r)
			}
		}
	})
}

func FuzzLog(f *testing.F) {
	web := pod{tolerates: 100}
	seeds := []string{}
	for _, inputs := range forms(create(web) + setTaints(10, drain) + renewals(0, 2, "a") + evict(50, web)) {
		if len(inputs[0]) < 1<<16 {
			seeds = append(seeds, inputs[0])
		}
	}
	fuzzWith(f, seeds...)
}

func FuzzDump(f *testing.F) {
	terminating, err := os.ReadFile("testdata/already-evicted.yaml")
	must(f, err)
	fuzzWith(f, string(terminating), fmt.Sprintf(`{"kind":"List","items":[%s,%s,%s]}`,
		pod{tolerates: 100, mark: observe.NodeMark, deleted: 110}, node(`{"key":"drain","effect":"NoExecute","timeAdded":"`+at(10)+`"}`),
		`{"kind":"Event","regarding":{"kind":"Pod","name":"web","namespace":"app"},"reason":"Preempted","eventTime":"`+at(200)+`"}`))
}
