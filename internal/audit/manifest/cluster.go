package manifest

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

const (
	pageSize    = 500
	pageTimeout = time.Minute
)

// ReadCluster lists the nodes, and the pods, workloads and claims of one namespace or
// of all (""), a page at a time. It sends nothing but GET requests. What it may
// not list goes in Unread.
func (r *Reader) ReadCluster(ctx context.Context, config *rest.Config, namespace string) error {
	config = rest.CopyConfig(config)
	// One request is in flight at a time, which is throttle enough.
	config.QPS, config.Timeout = -1, pageTimeout
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	for _, listed := range resources {
		err := r.list(ctx, client.RESTClient(), listed, namespace)
		if apierrors.IsNotFound(err) && listed.kind == kindCronJob { // before Kubernetes 1.21
			listed.apiVersion = "batch/v1beta1"
			err = r.list(ctx, client.RESTClient(), listed, namespace)
		}
		if apierrors.IsForbidden(err) {
			r.Unread = append(r.Unread, listed.plural)
		} else if err != nil {
			return fmt.Errorf("list %s: %w", listed.plural, err)
		}
	}
	return r.listDevices(ctx, client.RESTClient(), namespace)
}

// listDevices takes each resource in the newest version that is served, if any is.
func (r *Reader) listDevices(ctx context.Context, client rest.Interface, namespace string) error {
	for _, listed := range deviceResources {
		var err error
		for _, version := range []string{"v1", "v1beta2", "v1beta1", "v1alpha3"} {
			listed.apiVersion = deviceGroup + "/" + version
			if err = r.list(ctx, client, listed, namespace); !apierrors.IsNotFound(err) {
				break
			}
		}
		if apierrors.IsForbidden(err) {
			r.DevicesUnread = append(r.DevicesUnread, listed.plural)
		} else if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("list %s: %w", listed.plural, err)
		}
	}
	return nil
}

func (r *Reader) list(ctx context.Context, client rest.Interface, listed resource, namespace string) error {
	root := "/api"
	if strings.Contains(listed.apiVersion, "/") {
		root = "/apis"
	}
	for next := ""; ; {
		request := client.Get().AbsPath(root, listed.apiVersion).NamespaceIfScoped(namespace, namespace != "" && listed.namespaced()).Resource(listed.plural).
			SetHeader("Accept", "application/json").Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			request.Param("continue", next)
		}
		page, err := request.Stream(ctx)
		if err != nil {
			return err
		}
		in := input{Reader: r, chosen: true}
		next = in.readJSON(page)
		page.Close()
		if err := Join(in.problems); err != nil || next == "" {
			return err
		}
	}
}
