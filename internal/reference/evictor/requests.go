package evictor

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	pageSize      = 500
	watchLifetime = 10 * time.Minute

	// These are Kubernetes' own words, which Jobs' failure policies and dashboards know.
	disruptionReason  = "DeletionByTaintManager"
	disruptionMessage = "Taint manager: deleting due to NoExecute taint"
)

// listPage names no resourceVersion, so the list is as new as the API server's storage.
func (c *client) listPage(ctx context.Context, resource, next string) (runtime.Object, error) {
	if err := c.wait(ctx); err != nil {
		return nil, err
	}
	request := c.rest.Get().Resource(resource).Param("limit", strconv.Itoa(pageSize))
	if next != "" {
		request.Param("continue", next)
	}
	return send(ctx, request).Get()
}

func (c *client) watch(ctx context.Context, resource, version string) (watch.Interface, error) {
	return c.rest.Get().Resource(resource).MaxRetries(0).
		Param("watch", "true").
		Param("resourceVersion", version).
		Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(int(watchLifetime.Seconds()))).
		Watch(ctx)
}

func (c *client) getNode(ctx context.Context, name string) (*corev1.Node, error) {
	var n corev1.Node
	return &n, send(ctx, c.rest.Get().Resource("nodes").Name(name)).Into(&n)
}

// stampNode sets timeAdded and nothing else, and only on that version of the node. It returns the node as stored.
func (c *client) stampNode(ctx context.Context, name, version string, taints []taint) (*corev1.Node, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	patch := []operation{{"replace", "/metadata/resourceVersion", version}}
	for _, t := range taints {
		path := fmt.Sprintf("/spec/taints/%d/timeAdded", t.index)
		patch = append(patch, operation{"add", path, t.wantedStamp().UTC().Format(time.RFC3339)})
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	var n corev1.Node
	return &n, send(ctx, c.rest.Patch(types.JSONPatchType).Resource("nodes").Name(name).Body(body)).Into(&n)
}

// markPod sets DisruptionTarget on that version of the pod, and returns the new version.
func (c *client) markPod(ctx context.Context, e eviction) (string, error) {
	var patch struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion"`
		} `json:"metadata"`
		Status struct {
			Conditions []corev1.PodCondition `json:"conditions"`
		} `json:"status"`
	}
	patch.Metadata.UID, patch.Metadata.ResourceVersion = e.uid, e.version
	patch.Status.Conditions = []corev1.PodCondition{{
		Type:               corev1.DisruptionTarget,
		Status:             corev1.ConditionTrue,
		Reason:             disruptionReason,
		Message:            disruptionMessage,
		LastTransitionTime: metav1.Now(),
	}}
	body, err := json.Marshal(patch)
	if err != nil {
		return "", err
	}
	var marked corev1.Pod
	err = send(ctx, c.rest.Patch(types.StrategicMergePatchType).
		Namespace(e.namespace).Resource("pods").Name(e.name).SubResource("status").Body(body)).Into(&marked)
	return marked.ResourceVersion, err
}

func (c *client) deletePod(ctx context.Context, e eviction) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &e.uid, ResourceVersion: &e.version}}
	return send(ctx, c.rest.Delete().Namespace(e.namespace).Resource("pods").Name(e.name).Body(options)).Error()
}

func (c *client) createEvent(ctx context.Context, event *corev1.Event) error {
	return send(ctx, c.rest.Post().Namespace(event.Namespace).Resource("events").Body(event)).Error()
}
