package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	"k8s.io/kube-scheduler/framework"
)

// extender is the scheduler's own, but for its one request. That would need a socket, which stops a bubble's clock.
type extender struct {
	framework.Extender
	guard http.Handler
}

func (e extender) Filter(pod *corev1.Pod, nodes []framework.NodeInfo) (fit []framework.NodeInfo, failed, unresolvable extenderv1.FailedNodesMap, err error) {
	args := extenderv1.ExtenderArgs{Pod: pod, Nodes: &corev1.NodeList{}}
	for _, node := range nodes {
		args.Nodes.Items = append(args.Nodes.Items, *node.Node())
	}
	body, err := json.Marshal(args)
	if err != nil {
		return nil, nil, nil, err
	}
	reply := httptest.NewRecorder()
	e.guard.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/filter", bytes.NewReader(body)))
	if reply.Code != http.StatusOK {
		return nil, nil, nil, fmt.Errorf("the guard answered %d", reply.Code)
	}
	result := extenderv1.ExtenderFilterResult{Nodes: &corev1.NodeList{}}
	if err := json.Unmarshal(reply.Body.Bytes(), &result); err != nil {
		return nil, nil, nil, err
	}
	if result.Error != "" {
		return nil, nil, nil, errors.New(result.Error)
	}
	for _, node := range nodes {
		if result.Nodes != nil && slices.ContainsFunc(result.Nodes.Items, func(n corev1.Node) bool { return n.Name == node.Node().Name }) {
			fit = append(fit, node)
		}
	}
	return fit, result.FailedNodes, result.FailedAndUnresolvableNodes, nil
}
