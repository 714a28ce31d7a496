package audit

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

func TestReadCluster(t *testing.T) {
	pages := map[string]string{
		"/api/v1/nodes":                             `{"kind": "NodeList", "items": [{"metadata": {"name": "n"}, "spec": {"taints": [{"key": "a", "effect": "NoExecute"}]}}]}`,
		"/api/v1/namespaces/shop/pods":              `{"kind": "PodList", "metadata": {"continue": "+2"}, "items": [{"metadata": {"name": "a"}}]}`,
		"/api/v1/namespaces/shop/pods+2":            `{"kind": "PodList", "items": [{"metadata": {"name": "b"}, "spec": {"nodeName": "n"}}]}`,
		"/apis/apps/v1/namespaces/shop/deployments": `{"kind": "DeploymentList", "items": [{` + loopingBody + `}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.FormValue("limit") == "" {
			t.Errorf("unexpected %s %s", r.Method, r.URL)
		}
		switch page, known := pages[r.URL.Path+r.FormValue("continue")]; {
		case known:
			fmt.Fprint(w, page)
		case strings.HasSuffix(r.URL.Path, "/jobs"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/apis/batch/v1/namespaces/shop/cronjobs":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprint(w, `{"items": null}`)
		}
	}))
	defer server.Close()

	a := New()
	if err := a.ReadCluster(t.Context(), &rest.Config{Host: server.URL}, "shop"); err != nil {
		t.Fatal(err)
	}
	r := reportOf(t, a, Options{})
	if r.Read != (manifest.Counts{Pods: 2, Nodes: 1, Workloads: 1}) || len(r.Countdowns) != 1 || len(r.Warnings) != 1 || !slices.Equal(r.Unread, []string{"jobs"}) {
		t.Errorf("got %+v", r)
	}
}
