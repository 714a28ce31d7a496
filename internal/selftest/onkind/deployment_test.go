package onkind

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/judge"
)

const (
	controller = "evictcheck-controller"
	// imageTag is that of the images in images.tar.
	imageTag = "kind"
)

// site is a kind cluster as its administrator sees it.
type site struct{ name, plane, kubeconfig string }

// testDeployment follows docs/deploying.md.
func testDeployment(t *testing.T, name string) {
	s := visit(t, name)
	if inGuest {
		s.addKubeProxy(t)
	}
	s.switchOver(t)
	if t.Run("judged as a cluster", s.judge) && t.Run("its leader deleted", s.deleteLeader) && t.Run("judged by Sonobuoy", s.sonobuoy) {
		s.switchBack(t)
	}
}

// visit loads the images into the nodes, in place of a push to a registry.
func visit(t *testing.T, name string) site {
	s := site{name, name + "-control-plane", filepath.Join(t.TempDir(), "kubeconfig")}
	provider := cluster.NewProvider(cluster.ProviderWithDocker())
	must(t, provider.ExportKubeConfig(name, s.kubeconfig, false))
	nodes, err := provider.ListInternalNodes(name)
	must(t, err)
	archive := read(t, "images.tar")
	for _, node := range nodes {
		must(t, nodeutils.LoadImageArchive(node, strings.NewReader(archive)))
	}
	return s
}

func (s site) shell(t *testing.T, input, script string) string {
	t.Helper()
	return output(t, input, "docker", "exec", "--interactive", s.plane, "sh", "-ec", script)
}

const (
	kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system "
	rollout = kubectl + "rollout status --timeout 5m daemonset/" + controller
	dryRun  = "deployment/evictcheck-dry-run"
	leader  = kubectl + "get lease " + controller + " --ignore-not-found -o 'jsonpath={.spec.holderIdentity}'"
)

func (s site) switchOver(t *testing.T) {
	output(t, "", "docker", "cp", "deploy", s.plane+":/deploy")
	s.shell(t, "", "sed -i 's|newName: .*|newName: "+controller+"|; s|newTag: .*|newTag: "+imageTag+"|' /deploy/kustomization.yaml /deploy/dry-run/kustomization.yaml")
	s.shell(t, "", kubectl+"apply -k /deploy/dry-run && "+kubectl+"rollout status --timeout 5m "+dryRun)
	await(t, "the dry run to read the cluster", func() bool { return strings.Contains(s.shell(t, "", kubectl+"logs "+dryRun), "Synced") })
	if holder := s.shell(t, "", leader); holder != "" {
		t.Errorf("the dry run took the Lease, as %s", holder)
	}
	s.shell(t, "", kubectl+"delete -k /deploy/dry-run && "+kubectl+"apply -k /deploy && "+rollout)

	s.editStaticPod(t, "kube-controller-manager", func(pod *corev1.PodSpec) {
		command := pod.Containers[0].Command
		command[slices.IndexFunc(command, func(arg string) bool { return strings.HasPrefix(arg, "--controllers=") })] += ",-taint-eviction-controller"
	})
	s.editStaticPod(t, "kube-scheduler", func(pod *corev1.PodSpec) {
		const path = "/deploy/scheduler-config.yaml"
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
		c := &pod.Containers[0]
		c.Command, c.VolumeMounts = append(c.Command, "--config="+path), append(c.VolumeMounts, corev1.VolumeMount{Name: "config", MountPath: path})
	})
}

// switchBack checks only the step that is ours: the others undo an edit of Kubernetes' flags.
func (s site) switchBack(t *testing.T) {
	s.shell(t, "", kubectl+"delete -k /deploy && "+kubectl+"delete lease "+controller)
	await(t, "the controller to go", func() bool {
		return !strings.Contains(s.shell(t, "", kubectl+"get pods,leases,serviceaccounts,roles,clusterroles -o name"), controller)
	})
}

// editStaticPod returns once the edited pod is Ready.
func (s site) editStaticPod(t *testing.T, name string, edit func(*corev1.PodSpec)) {
	path := "/etc/kubernetes/manifests/" + name + ".yaml"
	var pod corev1.Pod
	must(t, yaml.Unmarshal([]byte(s.shell(t, "", "cat "+path)), &pod))
	edit(&pod.Spec)
	pod.Labels["edited"] = name
	manifest, err := yaml.Marshal(pod)
	must(t, err)
	s.shell(t, string(manifest), "cat >/etc/kubernetes/edited && mv /etc/kubernetes/edited "+path)
	await(t, name+" to restart", func() bool {
		return strings.Contains(s.shell(t, "", kubectl+"get pods --no-headers -l edited="+name), "1/1")
	})
}

// passes requires that the deployed controller passes scenarios, each of which Kubernetes fails.
func (s site) passes(t *testing.T, dir string, args ...string) {
	results := run(t, dir, append([]string{"--kubeconfig", s.kubeconfig, "--profile", "strict", "--stretch", stretch, "--node-grace-period", nodeGrace()}, args...)...)
	for _, result := range results.Scenarios {
		if result.Verdict != judge.Pass {
			t.Errorf("%s: %s: %q", result.Name, result.Verdict, result.Story())
		}
	}
}

func (s site) judge(t *testing.T) {
	s.passes(t, "reports/deployed", "--allow-loops", "toleration-shortened", "toleration-extended", "second-taint-is-shorter", "daemonset-toleration-shadowed", "shutdown-loop")
}

func (s site) deleteLeader(t *testing.T) {
	before := s.shell(t, "", leader)
	inside := "docker exec " + s.plane + " "
	s.passes(t, "reports/leader-deleted", "restart-keeps-deadline",
		"--stop-cmd", inside+kubectl+"delete pods -l app.kubernetes.io/name="+controller, "--start-cmd", inside+rollout)
	if after := s.shell(t, "", leader); before == "" || after == "" || after == before {
		t.Errorf("the leader was %q, and is %q", before, after)
	}
}

func (s site) sonobuoy(t *testing.T) {
	names := []string{"toleration-shortened", "huge-toleration-seconds", "untolerated-taint"}
	t.Setenv("KUBECONFIG", s.kubeconfig)
	// The node image that is built from source has no DNS, and the plugin needs none.
	output(t, "", "bin/sonobuoy", "run", "--wait=15", "--skip-preflight=dnscheck", "--sonobuoy-image", "evictcheck-sonobuoy-itself:"+imageTag,
		"--plugin", "plugin.yaml", "--plugin-image", "evictcheck:evictcheck-sonobuoy:"+imageTag, "--plugin-env", "evictcheck.PROFILE=strict",
		"--plugin-env", "evictcheck.STRETCH="+stretch, "--plugin-env", "evictcheck.FOCUS=^("+strings.Join(names, "|")+")$")
	archive := output(t, "", "bin/sonobuoy", "retrieve", "reports")
	summary := output(t, "", "bin/sonobuoy", "results", archive, "--plugin", "evictcheck")
	details := output(t, "", "bin/sonobuoy", "results", archive, "--plugin", "evictcheck", "--mode", "detailed")
	t.Logf("sonobuoy results:\n%s\n%s", summary, details)
	if !strings.Contains(summary, "Status: passed") {
		t.Error("the plugin did not pass")
	}
	for _, name := range names {
		if !strings.Contains(details, `"name":"`+name+`","status":"passed"`) {
			t.Errorf("the results do not show that %s passed", name)
		}
	}
}
