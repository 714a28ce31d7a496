package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	namespace   = "shop"
	podsPerNode = 30
	// Every pod tolerates drainKey for a while, and none tolerates evacuateKey.
	drainKey    = "example.com/drain"
	evacuateKey = "example.com/evacuate"
)

var (
	//go:embed pod.yaml
	podYAML []byte
	//go:embed node.yaml
	nodeYAML []byte
)

// templates are what each pod and node is a copy of.
type templates struct {
	pod  corev1.Pod
	node corev1.Node
}

func readTemplates() (*templates, error) {
	var t templates
	if err := yaml.UnmarshalStrict(podYAML, &t.pod); err != nil {
		return nil, fmt.Errorf("pod.yaml: %w", err)
	}
	if err := yaml.UnmarshalStrict(nodeYAML, &t.node); err != nil {
		return nil, fmt.Errorf("node.yaml: %w", err)
	}
	for i := range 20 {
		name := fmt.Sprintf("registry.example/shop/service-%d", i)
		t.node.Status.Images = append(t.node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%x", name, sha256.Sum256([]byte(name))), name + ":1.42.0"}, SizeBytes: 80 << 20,
		})
	}
	return &t, nil
}

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

func (t *templates) newNode(name string) *corev1.Node {
	n := t.node.DeepCopy()
	n.Name, n.Labels[corev1.LabelHostname] = name, name
	for i := range n.Status.Conditions {
		n.Status.Conditions[i].LastHeartbeatTime, n.Status.Conditions[i].LastTransitionTime = metav1.Now(), metav1.Now()
	}
	return n
}

func (t *templates) newPod(name, node string, drainSeconds int64) *corev1.Pod {
	p := t.pod.DeepCopy()
	p.Name, p.Spec.NodeName = name, node
	p.Spec.Tolerations = []corev1.Toleration{
		{Key: drainKey, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &drainSeconds},
	}
	p.Status.StartTime = new(metav1.Now())
	for i := range p.Status.Conditions {
		p.Status.Conditions[i].LastTransitionTime = metav1.Now()
	}
	return p
}
