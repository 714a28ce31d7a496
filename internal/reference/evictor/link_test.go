package evictor

import (
	"testing"
	"time"
)

func TestStaleness(t *testing.T) {
	for name, begin := range map[string]func(*cluster){
		"server down": func(c *cluster) { c.outage(10, 40) },
		"server frozen": func(c *cluster) {
			c.at(10).onRequest(func(request) error { time.Sleep(time.Until(c.time(40))); return nil })
		},
		"pods forbidden": func(c *cluster) { c.at(10).refuse(40, "watch pods", "list pods"); c.expire("pods") },
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(c *cluster) {
				c.ahead = new(time.Duration(0))
				c.start()
				equal(t, "before", 0, c.at(9).controller.Staleness())
				begin(c)
				if stale := c.at(30).controller.Staleness(); stale < 20*time.Second-clockCheckWait || stale > 20*time.Second {
					t.Errorf("after 20s, it is %s stale", stale)
				}
				equal(t, "after", 0, c.at(45).controller.Staleness())
				equal(t, "after a quiet hour", true, c.at(3645).controller.Staleness() < LostAfter)
			})
		})
	}
}
