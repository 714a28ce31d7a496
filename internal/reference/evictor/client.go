package evictor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// The request rate of a config that sets none: kube-controller-manager's.
const (
	DefaultQPS   = 20
	DefaultBurst = 30
)

// longestPause is how long the rate limit's turns are saved up during a backlog.
const longestPause = 100 * time.Millisecond

// client sends the controller's requests. Its writes do not wait for the rate
// limit: the dispatcher does that, to choose what each request is spent on.
type client struct {
	// rest is for the core API group, and devices for that of dynamic resource allocation.
	rest, devices *rest.RESTClient
	http          *http.Client
	// limiter is nil if there is no limit.
	limiter flowcontrol.RateLimiter
	// pause is how long to sleep once the limit is reached. Waking for a batch of
	// requests takes less CPU than waking for each. Zero waits for the next turn only.
	pause time.Duration
}

func newClient(given *rest.Config) (*client, error) {
	if given == nil {
		return nil, errors.New("no API server: the rest.Config is nil")
	}
	c := &client{limiter: given.RateLimiter}
	if c.limiter == nil && given.QPS >= 0 {
		if given.Burst < 0 {
			return nil, fmt.Errorf("the rest.Config's Burst is %d; it must not be negative", given.Burst)
		}
		qps, burst := cmp.Or(given.QPS, DefaultQPS), cmp.Or(given.Burst, DefaultBurst)
		c.limiter = flowcontrol.NewTokenBucketRateLimiter(qps, burst)
		// Turns beyond the burst would be lost.
		c.pause = time.Duration(min(longestPause.Seconds(), float64(burst)/2/float64(qps)) * float64(time.Second))
	}

	cfg := rest.CopyConfig(given)
	cfg.APIPath, cfg.GroupVersion, cfg.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion()
	cfg.RateLimiter, cfg.QPS = nil, -1
	cfg.Timeout = 0 // it would cut watches short
	// It runs beside the API server, where compression costs more than it saves.
	cfg.DisableCompression = true
	cfg.UserAgent = cmp.Or(cfg.UserAgent, Component)
	if cfg.ContentType == "" {
		cfg.ContentType = runtime.ContentTypeProtobuf
		cfg.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	}
	var err error
	if c.http, err = rest.HTTPClientFor(cfg); err == nil {
		c.rest, err = rest.RESTClientForConfigAndClient(cfg, c.http)
	}
	if err == nil {
		cfg.APIPath, cfg.GroupVersion = "/apis", &resourcev1.SchemeGroupVersion
		c.devices, err = rest.RESTClientForConfigAndClient(cfg, c.http)
	}
	if err != nil {
		return nil, fmt.Errorf("API client: %w", err)
	}
	return c, nil
}

func ofDevices(resource string) bool {
	return resource == claimsResource || resource == slicesResource || resource == rulesResource
}

func (c *client) get(resource string) *rest.Request {
	if ofDevices(resource) {
		return c.devices.Get().Resource(resource)
	}
	return c.rest.Get().Resource(resource)
}

// wait returns when the rate limit allows one more request.
func (c *client) wait(ctx context.Context) error {
	if c.limiter == nil {
		return nil
	}
	if c.pause > 0 {
		if c.limiter.TryAccept() {
			return nil
		}
		_ = sleep.For(ctx, c.pause) // Wait reports the end of ctx
	}
	err := c.limiter.Wait(ctx)
	if _, ends := ctx.Deadline(); err != nil && ends {
		// The limiter fails at once if the turn would come after the deadline.
		<-ctx.Done()
	}
	return err
}

// send makes one try. client-go's own retries would repeat a delete without a new look at the node.
func send(ctx context.Context, request *rest.Request) rest.Result {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request.MaxRetries(0).Do(ctx)
}

// closeIdleConnections ends their goroutines. utilnet's version logs a warning for a transport in memory.
func (c *client) closeIdleConnections() {
	for transport := c.http.Transport; ; {
		switch t := transport.(type) {
		case *http.Transport:
			t.CloseIdleConnections()
			return
		case utilnet.RoundTripperWrapper:
			transport = t.WrappedRoundTripper()
		default:
			return
		}
	}
}
