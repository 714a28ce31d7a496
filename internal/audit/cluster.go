package audit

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

// ReadCluster lists the nodes, and the pods and workloads of one namespace or
// of all (""), a page at a time. It sends nothing but GET requests. What it may
// not list is named in the report.
func (a *Auditor) ReadCluster(ctx context.Context, config *rest.Config, namespace string) error {
	config = rest.CopyConfig(config)
	// One request is in flight at a time, which is throttle enough.
	config.QPS, config.Timeout = -1, pageTimeout
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	for _, r := range resources {
		err := a.list(ctx, client.RESTClient(), r, namespace)
		if apierrors.IsNotFound(err) && r.kind == kindCronJob { // before Kubernetes 1.21
			r.apiVersion = "batch/v1beta1"
			err = a.list(ctx, client.RESTClient(), r, namespace)
		}
		if apierrors.IsForbidden(err) {
			a.unread = append(a.unread, r.plural)
		} else if err != nil {
			return fmt.Errorf("list %s: %w", r.plural, err)
		}
	}
	return nil
}

func (a *Auditor) list(ctx context.Context, client rest.Interface, r resource, namespace string) error {
	root := "/api"
	if strings.Contains(r.apiVersion, "/") {
		root = "/apis"
	}
	for next := ""; ; {
		request := client.Get().AbsPath(root, r.apiVersion).NamespaceIfScoped(namespace, namespace != "" && r.kind != kindNode).Resource(r.plural).
			SetHeader("Accept", "application/json").Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			request.Param("continue", next)
		}
		page, err := request.Stream(ctx)
		if err != nil {
			return err
		}
		in := input{Auditor: a}
		next = in.readJSON(page)
		page.Close()
		if err := in.err(); err != nil || next == "" {
			return err
		}
	}
}
