package reference_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/evictcheck/evictcheck/reference"
)

func ask(method, path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	reference.ShutdownGuard().ServeHTTP(reply, httptest.NewRequest(method, path, strings.NewReader(body)))
	return reply
}

func node(name string, ready corev1.ConditionStatus, message string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"zone": "a"}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodeReady, Status: ready, Message: message},
		}},
	}
}

func TestGuardFiltersOnlyShuttingDownNodes(t *testing.T) {
	kept := []corev1.Node{
		node("ready", "True", "kubelet is posting ready status"),
		node("not-ready", "False", "container runtime is down"),
		node("silent", "Unknown", "Kubelet stopped posting node status."),
		{ObjectMeta: metav1.ObjectMeta{Name: "new"}},
	}
	nodes := append([]corev1.Node{
		node("down", "False", "node is shutting down"),
		node("down-and-broken", "False", "[container runtime is down, node is shutting down]"),
	}, kept...)
	body, err := json.Marshal(extenderv1.ExtenderArgs{Pod: &corev1.Pod{}, Nodes: &corev1.NodeList{Items: nodes}})
	if err != nil {
		t.Fatal(err)
	}
	var got extenderv1.ExtenderFilterResult
	if err := json.Unmarshal(ask("POST", "/guard/filter", string(body)).Body.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	failed := extenderv1.FailedNodesMap{"down": "node(s) were shutting down", "down-and-broken": "node(s) were shutting down"}
	want := extenderv1.ExtenderFilterResult{Nodes: &corev1.NodeList{Items: kept}, FailedNodes: failed, FailedAndUnresolvableNodes: failed}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("result (-want +got):\n%s", diff)
	}
}

func TestGuardKeepsFieldsThatItDoesNotKnow(t *testing.T) {
	const item = `{"metadata":{"name":"a"},"spec":{"fromALaterRelease":1}}`
	if got := ask("POST", "/filter", `{"nodes":{"items":[`+item+`]}}`).Body; !bytes.Contains(got.Bytes(), []byte(item)) {
		t.Errorf("replied %s", got)
	}
}

func TestGuardRefusesBadRequests(t *testing.T) {
	for _, test := range []struct {
		name, method, path, body string
		status                   int
		says                     string
	}{
		{"other verb", "POST", "/bind", "{}", http.StatusNotFound, "filter"},
		{"other method", "GET", "/filter", "", http.StatusMethodNotAllowed, "POST"},
		{"not JSON", "POST", "/filter", "nodes", http.StatusBadRequest, "invalid character"},
		{"not a node", "POST", "/filter", `{"Nodes":{"items":[{},7]}}`, http.StatusBadRequest, "node 2"},
		{"names only", "POST", "/filter", `{"NodeNames":["a"]}`, http.StatusBadRequest, "nodeCacheCapable"},
		{"no nodes", "POST", "/filter", `{"Nodes":null}`, http.StatusBadRequest, "nodeCacheCapable"},
		{"cut short", "POST", "/filter", `{"Nodes":{"items":[{}`, http.StatusBadRequest, "EOF"},
		{"too large", "POST", "/filter", `{"Nodes":{"items":[{` + strings.Repeat(" ", 5<<20), http.StatusRequestEntityTooLarge, "4 MiB"},
		{"too long to hold", "POST", "/filter", `{"Nodes":{"items":[` + strings.Repeat("{"+strings.Repeat(" ", 1<<20)+"},", 33), http.StatusRequestEntityTooLarge, "32 MiB"},
		{"too many", "POST", "/filter", `{"Nodes":{"items":[` + strings.Repeat("{},", 3e6), http.StatusRequestEntityTooLarge, "50000 nodes"},
	} {
		if got := ask(test.method, test.path, test.body); got.Code != test.status || !strings.Contains(got.Body.String(), test.says) {
			t.Errorf("%s: replied %d %q, want %d and %q", test.name, got.Code, got.Body, test.status, test.says)
		}
	}
}
