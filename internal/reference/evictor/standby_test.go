package evictor

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// deafness drops what one replica's watch of nodes brings, while it is on.
type deafness struct {
	http.RoundTripper
	on atomic.Bool
}

func (d *deafness) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := d.RoundTripper.RoundTrip(r)
	if err == nil && r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "nodes") {
		reply.Body = deafBody{reply.Body, d}
	}
	return reply, err
}

type deafBody struct {
	io.ReadCloser
	deafness *deafness
}

func (b deafBody) Read(p []byte) (int, error) {
	for {
		if n, err := b.ReadCloser.Read(p); err != nil || !b.deafness.on.Load() {
			return n, err
		}
	}
}

// The standby hears nothing of nodes from 150 s to 390 s, and leads from 420 s. The leader saw a countdown begin at 380 s.
func TestNoticeSurvivesAStandbyThatMissedItsBeginning(t *testing.T) {
	for name, test := range map[string]struct {
		tolerations    []corev1.Toleration
		before, unseen func(c *cluster)
	}{
		"the node recovers and fails again": {usualTolerations, func(c *cluster) { c.fail(unreachable) }, func(c *cluster) {
			c.setReady("True")
			c.setTaints()
			c.at(380).fail(unreachable)
		}},
		"a taint comes, and then a limit": {[]corev1.Toleration{forever("a")}, func(*cluster) {}, func(c *cluster) {
			c.setTaints(noExecute("a"))
			c.at(380).setTolerations("pod", tolerate("a", 300))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.setReady("True")
				c.addPod("pod", test.tolerations...)
				c.start()
				deaf := &deafness{RoundTripper: c.server}
				c.config.Transport = deaf
				takeOver := c.standBy()
				test.before(c.at(100))
				c.at(150)
				deaf.on.Store(true)
				test.unseen(c)
				c.at(390).expire("nodes")
				c.at(391)
				deaf.on.Store(false)
				c.at(420)
				takeOver()
				c.expect(evictions{"pod": 680})
			})
		})
	}
}
