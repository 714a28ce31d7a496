package envtest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestOnlyAGuardThatIsNotThereRaisesADoubt(t *testing.T) {
	node := func(name string, ready corev1.ConditionStatus) corev1.Node {
		conditions := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Conditions: conditions}}
	}
	nodes := []corev1.Node{node("healthy", corev1.ConditionTrue), node("leaving", corev1.ConditionFalse)}
	args, err := json.Marshal(extenderv1.ExtenderArgs{Nodes: &corev1.NodeList{Items: nodes}})
	check(t, err)
	impatient, giveUp := context.WithCancel(t.Context())
	defer giveUp()

	guards := http.NewServeMux()
	guards.HandleFunc("POST /echoes/filter", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	guards.HandleFunc("/fails/filter", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	guards.HandleFunc("/hangs-up/filter", hangUp)
	guards.HandleFunc("/stalls/filter", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		giveUp()
		<-r.Context().Done()
	})
	server := httptest.NewServer(guards)
	defer server.Close()

	began := time.Now()
	hadWorkloadsBy := func(t time.Time) bool { return !began.After(t) }
	for _, c := range []struct {
		path             string
		ctx              context.Context
		status           int
		leaving, healthy string
	}{
		{"/echoes/", t.Context(), http.StatusOK, "", ""},
		{"/fails", t.Context(), http.StatusInternalServerError, "", ""},
		{"/hangs-up", t.Context(), http.StatusBadGateway, unreached + "it hung up", ""},
		{"/filter", t.Context(), http.StatusBadGateway, unreached + "404 Not Found for POST /filter/filter", ""},
		{"/stalls", impatient, http.StatusBadGateway, unreached + "no answer in time", unreached + "no answer in time"},
	} {
		r, reply := &relay{url: server.URL + c.path}, httptest.NewRecorder()
		r.ServeHTTP(reply, httptest.NewRequestWithContext(c.ctx, http.MethodPost, "/filter", bytes.NewReader(args)))
		if reply.Code != c.status || (c.status == http.StatusOK && !bytes.Equal(reply.Body.Bytes(), args)) {
			t.Errorf("%s: the scheduler got %d: %s", c.path, reply.Code, reply.Body)
		}
		for node, want := range map[string]string{"leaving": c.leaving, "healthy": c.healthy} {
			if got := strings.Join(r.doubts([]string{node}, hadWorkloadsBy), "\n"); got != want {
				t.Errorf("%s: node %s has the doubt %q, want %q", c.path, node, got, want)
			}
		}
		if got := r.doubts([]string{"healthy"}, func(time.Time) bool { return false }); got != nil {
			t.Errorf("%s: a sandbox with no workload has the doubts %q", c.path, got)
		}
	}
}

func TestTheCauseOfAMissNamesNoSecret(t *testing.T) {
	refused := &net.OpError{Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.ParseIP(loopback), Port: 8888}, Err: syscall.ECONNREFUSED}
	reset := &net.OpError{Op: "read", Net: "tcp", Source: &net.TCPAddr{}, Addr: refused.Addr, Err: syscall.ECONNRESET}
	for want, cause := range map[string]error{"dial tcp 127.0.0.1:8888: connection refused": refused, "it hung up": reset} {
		if got := causeOf(&url.Error{Op: "Post", URL: "http://127.0.0.1:8888/?token=secret", Err: cause}).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
