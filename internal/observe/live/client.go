package live

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/observe"
)

const requestTimeout = time.Minute

// client can send GET, and nothing else. It asks for JSON, so that one parser serves every release, and logs too.
type client struct {
	http *http.Client
	base *url.URL
}

func newClient(config *rest.Config) (c client, err error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.UserAgent = 0, "evictcheck-watch"
	if c.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return c, err
	}
	c.http, err = rest.HTTPClientFor(config)
	return c, err
}

func (c client) open(ctx context.Context, path string, query url.Values) (*http.Response, error) {
	address := c.base.JoinPath(path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	var status metav1.Status
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<16), &status) != nil || status.Message == "" {
		return nil, apierrors.NewGenericServerResponse(response.StatusCode, "get", schema.GroupResource{}, "", "", 0, false)
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}

func (c client) get(ctx context.Context, path string, query url.Values, into any) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.open(ctx, path, query)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return response.Header, json.UnmarshalRead(response.Body, into, observe.Lenient)
}

// version also returns the server's clock, to the second. It is this machine's if the server does not tell.
func (c client) version(ctx context.Context) (release string, now time.Time, err error) {
	var info version.Info
	header, err := c.get(ctx, "/version", nil, &info)
	if now, _ = http.ParseTime(header.Get("Date")); now.IsZero() {
		now = time.Now().Truncate(time.Second)
	}
	return info.GitVersion, now, err
}

// devicePaths finds the preferred version in which the cluster serves each resource of devices.
func (c client) devicePaths(ctx context.Context) (map[observe.Resource]string, error) {
	var groups metav1.APIGroupList
	if _, err := c.get(ctx, "/apis", nil, &groups); err != nil {
		return nil, err
	}
	paths := map[observe.Resource]string{}
	for _, group := range groups.Groups {
		if group.Name != "resource.k8s.io" {
			continue
		}
		for _, served := range slices.Backward(group.Versions) {
			var list metav1.APIResourceList
			if _, err := c.get(ctx, "/apis/"+served.GroupVersion, nil, &list); err != nil {
				return nil, err
			}
			for _, resource := range list.APIResources {
				paths[observe.Resource(resource.Name)] = "/apis/" + served.GroupVersion + "/" + resource.Name
			}
		}
	}
	return paths, nil
}
