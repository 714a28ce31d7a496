package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // A kubeconfig may name the OIDC provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

const requestTimeout = 20 * time.Second

// LoadConfig finds a cluster as kubectl does: in that file, else in $KUBECONFIG
// or ~/.kube/config, else around the pod that this runs in. name is the context.
func LoadConfig(kubeconfig, context string) (config *rest.Config, name string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if name = context; name == "" {
		name = raw.CurrentContext
	}
	// Left to itself, the loader would turn to the cluster around this pod, which is not the one that was named.
	if (kubeconfig != "" || context != "") && raw.Contexts[name] == nil {
		if name == "" {
			return nil, "", fmt.Errorf("%s has no current context; name one with --context", kubeconfig)
		}
		return nil, "", fmt.Errorf("the kubeconfig has no context %q", name)
	}
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; name one with --kubeconfig or KUBECONFIG")
	}
	return config, name, err
}

// connection is the way to one cluster.
type connection struct {
	// name holds no credentials.
	name    string
	version string
	client  kubernetes.Interface
	// direct has a small limit of its own, so that the run's Lease never queues behind a wave.
	direct   kubernetes.Interface
	progress io.Writer
	silence  silence
}

func connect(ctx context.Context, o Options) (*connection, error) {
	address, _, err := rest.DefaultServerUrlFor(o.Config)
	if err != nil {
		return nil, errors.New("the cluster's server is not a URL")
	}
	c := &connection{name: (&url.URL{Scheme: address.Scheme, Host: address.Host}).String(), progress: o.Progress}
	if o.Name != "" {
		c.name = o.Name + " at " + c.name
	}

	config := rest.CopyConfig(o.Config)
	config.UserAgent, config.WarningHandler, config.WarningHandlerWithContext = "evictcheck", rest.NoWarnings{}, nil
	// A timeout here would cut watches short.
	config.Timeout, config.RateLimiter = 0, nil
	c.silence.say = func() { c.say("The API server of %s has not answered for %s", c.name, saidSilence) }
	config.Wrap(c.silence.wrap)
	const directRate = 1
	config.QPS, config.Burst = float32(o.MaxRate-directRate), 2*(o.MaxRate-directRate)
	if c.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.name, err)
	}
	config.QPS, config.Burst = directRate, 2*directRate
	if c.direct, err = kubernetes.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.name, err)
	}

	// No second try, so that a wrong address fails at once. The wait is long enough to log in through a plugin.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var served version.Info
	body, err := c.client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &served)
	}
	if err != nil {
		c.silence.hushed.Store(true)
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		return nil, fmt.Errorf("cannot reach the cluster %s: %w", c.name, err)
	}
	c.version = served.GitVersion
	c.say("Cluster %s, Kubernetes %s", c.name, c.version)
	return c, nil
}

func (c *connection) say(format string, args ...any) {
	fmt.Fprintln(c.progress, plain.Text(fmt.Sprintf(format, args...)))
}

// list outlasts passing faults.
func list[List any](ctx context.Context, lister func(context.Context, metav1.ListOptions) (List, error), selector string) (result List, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		result, err = lister(ctx, metav1.ListOptions{LabelSelector: selector})
		return err
	})
	return result, err
}

// persist makes a request that is safe to repeat, and outlasts passing faults.
func persist(ctx context.Context, request func(context.Context) error) error {
	return apiretry.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return request(ctx)
	})
}
