package daemon

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

type staleFor time.Duration

func (staleFor) Synced() bool               { return true }
func (s staleFor) Staleness() time.Duration { return time.Duration(s) }

func TestReadinessFollowsStaleness(t *testing.T) {
	for _, test := range []struct {
		stale      time.Duration
		path, says string
		status     int
	}{
		{time.Second, "/readyz", "ok", http.StatusOK},
		{28 * time.Second, "/readyz", "for 28s", http.StatusServiceUnavailable},
		// A restart would not bring the API server back, and would lose the starts of unstamped taints.
		{time.Hour, "/healthz", "ok", http.StatusOK},
	} {
		reply := httptest.NewRecorder()
		statusHandler(staleFor(test.stale), newMetrics()).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, test.path, nil))
		if reply.Code != test.status || !strings.Contains(reply.Body.String(), test.says) {
			t.Errorf("%s after %s: %d %q", test.path, test.stale, reply.Code, reply.Body)
		}
	}
}
