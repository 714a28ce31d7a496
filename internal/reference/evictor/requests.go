package evictor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// A decoded page of pods is the largest thing in memory; smaller ones would spend more of the request rate.
	pageSize      = 250
	watchLifetime = 10 * time.Minute

	// These are Kubernetes' own words, which Jobs' failure policies and dashboards know.
	// The message's ending tells our marks from those of Kubernetes' controller, also after a restart.
	disruptionReason  = "DeletionByTaintManager"
	deviceReason      = "DeletionByDeviceTaintManager"
	disruptionMessage = "Taint manager: deleting due to NoExecute taint (" + Component + ")"
)

// date returns the time on the API server's reply to its cheapest request, or zero. A refusal tells the time too.
// If that request alone fails, the server is still there, and one that the controller needs anyway shows it.
func (c *client) date(ctx context.Context) (time.Time, error) {
	date, err := c.dateOf(ctx, c.rest.Get().AbsPath("/version").URL())
	if err != nil {
		return c.dateOf(ctx, c.get("nodes").Param("limit", "1").URL())
	}
	return date, nil
}

func (c *client) dateOf(ctx context.Context, address *url.URL) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body) // so that the connection is used again
	if reply.StatusCode >= http.StatusInternalServerError || reply.StatusCode == http.StatusTooManyRequests {
		// It may be a load balancer's, with no API server behind it.
		return time.Time{}, fmt.Errorf("GET %s: status %d", address.Path, reply.StatusCode)
	}
	date, _ := http.ParseTime(reply.Header.Get("Date")) // zero if there is none
	return date, nil
}

// listPage names no resourceVersion, so the list is as new as the API server's storage.
func (c *client) listPage(ctx context.Context, resource, next string, limit int) (runtime.Object, error) {
	if err := c.wait(ctx); err != nil {
		return nil, err
	}
	request := c.get(resource).Param("limit", strconv.Itoa(limit))
	if next != "" {
		request.Param("continue", next)
	}
	return send(ctx, request).Get()
}

func (c *client) watch(ctx context.Context, resource, version string) (watch.Interface, error) {
	return c.get(resource).MaxRetries(0).
		Param("watch", "true").
		Param("resourceVersion", version).
		Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(int(watchLifetime.Seconds()))).
		Watch(ctx)
}

// stampNode sets timeAdded and the record and nothing else, and only on that version of the node.
func (c *client) stampNode(ctx context.Context, s stamping) error {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value,omitempty"`
	}
	quote := func(text string) json.RawMessage {
		quoted, _ := json.Marshal(text) // any string can be
		return quoted
	}
	patch := []operation{{"replace", "/metadata/resourceVersion", quote(s.version)}}
	for _, t := range s.stamps {
		patch = append(patch, operation{"add", fmt.Sprintf("/spec/taints/%d/timeAdded", t.index), quote(t.ours.Format(time.RFC3339))})
	}
	annotation := operation{Op: "remove", Path: "/metadata/annotations/" + strings.ReplaceAll(recordAnnotation, "/", "~1")}
	if s.record != nil {
		text, err := json.Marshal(s.record)
		if err != nil {
			return err
		}
		annotation.Op, annotation.Value = "add", quote(string(text))
	}
	if !s.annotated {
		patch = append(patch, operation{"add", "/metadata/annotations", json.RawMessage("{}")})
	}
	patch = append(patch, annotation)
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return send(ctx, c.rest.Patch(types.JSONPatchType).Resource("nodes").Name(s.node).Body(body)).Error()
}

// markPod sets DisruptionTarget on that version of the pod, and returns the new version.
func (c *client) markPod(ctx context.Context, e eviction, now time.Time) (string, error) {
	reason := disruptionReason
	if e.deadline.byDevice() {
		reason = deviceReason
	}
	if e.anyVersion {
		e.version = ""
	}
	return c.patchDisruption(ctx, e.namespace, e.name, e.uid, e.version, conditionPatch{
		Status: corev1.ConditionTrue, Reason: reason, Message: disruptionMessage, LastTransitionTime: metav1.NewTime(now), ObservedGeneration: e.generation,
	})
}

func (c *client) unmarkPod(ctx context.Context, namespace, name string, uid types.UID, version string) error {
	_, err := c.patchDisruption(ctx, namespace, name, uid, version, conditionPatch{Directive: "delete"})
	return err
}

// conditionPatch is a pod's condition in a strategic merge patch.
type conditionPatch struct {
	Directive          string                  `json:"$patch,omitempty"`
	Type               corev1.PodConditionType `json:"type"`
	Status             corev1.ConditionStatus  `json:"status,omitempty"`
	Reason             string                  `json:"reason,omitempty"`
	Message            string                  `json:"message,omitempty"`
	ObservedGeneration int64                   `json:"observedGeneration,omitempty"`
	LastTransitionTime metav1.Time             `json:"lastTransitionTime,omitzero"`
}

func (c *client) patchDisruption(ctx context.Context, namespace, name string, uid types.UID, version string, condition conditionPatch) (string, error) {
	var patch struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion,omitempty"`
		} `json:"metadata"`
		Status struct {
			Conditions []conditionPatch `json:"conditions"`
		} `json:"status"`
	}
	condition.Type = corev1.DisruptionTarget
	patch.Metadata.UID, patch.Metadata.ResourceVersion, patch.Status.Conditions = uid, version, []conditionPatch{condition}
	body, err := json.Marshal(patch)
	if err != nil {
		return "", err
	}
	var patched corev1.Pod
	err = send(ctx, c.rest.Patch(types.StrategicMergePatchType).
		Namespace(namespace).Resource("pods").Name(name).SubResource("status").Body(body)).Into(&patched)
	return patched.ResourceVersion, err
}

func (c *client) deletePod(ctx context.Context, e eviction) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &e.uid, ResourceVersion: &e.version}}
	if e.anyVersion {
		options.Preconditions.ResourceVersion = nil
	}
	return send(ctx, c.rest.Delete().Namespace(e.namespace).Resource("pods").Name(e.name).Body(options)).Error()
}

func (c *client) createEvent(ctx context.Context, event *corev1.Event) error {
	return send(ctx, c.rest.Post().Namespace(event.Namespace).Resource("events").Body(event)).Error()
}
