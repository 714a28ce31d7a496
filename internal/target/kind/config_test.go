package kind

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"github.com/evictcheck/evictcheck/internal/target"
	kindconfig "github.com/evictcheck/evictcheck/kind-config"
)

const configDir = "../../../kind-config"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shipped is one file of kind-config, read through kind's and the kubelet's own types.
type shipped struct {
	name               string
	cluster            *v1alpha4.Cluster
	manager, scheduler []string
	kubelet            kubeletv1beta1.KubeletConfiguration
}

func shippedConfigs(t *testing.T) []shipped {
	names, err := fs.Glob(kindconfig.FS, "*")
	must(t, err)
	var all []shipped
	for _, name := range names {
		s := shipped{name: name}
		s.cluster, err = Options{Config: filepath.Join(configDir, name)}.clusterConfig()
		must(t, err)
		for _, patch := range s.cluster.KubeadmConfigPatches {
			if strings.HasPrefix(patch, "kind: KubeletConfiguration\n") {
				must(t, yaml.UnmarshalStrict([]byte(patch), &s.kubelet))
				continue
			}
			// With no apiVersion, kind fits a map of arguments to every version of kubeadm's file.
			var kubeadm struct {
				Kind                         string
				ControllerManager, Scheduler struct{ ExtraArgs map[string]string }
			}
			if must(t, yaml.UnmarshalStrict([]byte(patch), &kubeadm)); kubeadm.Kind != "ClusterConfiguration" {
				t.Fatalf("%s patches a %q", name, kubeadm.Kind)
			}
			s.manager, s.scheduler = asFlags(kubeadm.ControllerManager.ExtraArgs), asFlags(kubeadm.Scheduler.ExtraArgs)
		}
		all = append(all, s)
	}
	return all
}

func asFlags(args map[string]string) (flags []string) {
	for name, value := range args {
		flags = append(flags, "--"+name+"="+value)
	}
	return flags
}

func TestShippedConfigs(t *testing.T) {
	dockerfile, err := os.ReadFile(filepath.Join(configDir, "Dockerfile"))
	must(t, err)
	image, _, _ := strings.Cut(defaults.Image, "@")
	if !strings.Contains(string(dockerfile), "NODE_IMAGE="+image+"\n") || !strings.Contains(string(dockerfile), "InhibitDelayMaxSec=60") {
		t.Errorf("the Dockerfile should start from %s, and let logind wait for 60 s", image)
	}
	for _, s := range shippedConfigs(t) {
		flags, err := parseManagerFlags(s.manager)
		must(t, err)
		builtIn := s.name != "reference.yaml"
		if flags.suit(builtIn, 37) != nil || flags.suit(!builtIn, 37) == nil {
			t.Errorf("%s suits the wrong subject", s.name)
		}
		// The kubelet renews its Lease every 10 s.
		if leaseRenewal := 10 * time.Second; flags.gracePeriod < 2*leaseRenewal {
			t.Errorf("%s: one late heartbeat would fail a node", s.name)
		}
		grace, critical := s.kubelet.ShutdownGracePeriod.Duration, s.kubelet.ShutdownGracePeriodCriticalPods.Duration
		if s.name != "kubernetes.yaml" && (critical <= 0 || grace <= critical || grace > time.Minute) {
			t.Errorf("%s: a shutdown takes %s, with %s for critical pods", s.name, grace, critical)
		}
	}
}

func TestSubjectPicksTheConfig(t *testing.T) {
	for command, off := range map[string]bool{"": false, "./evictor": true} {
		config, err := Options{Subject: target.Evictor{Command: command}, Image: "mine", FeatureGates: "A=true, B=false"}.clusterConfig()
		must(t, err)
		if strings.Contains(config.KubeadmConfigPatches[0], "-taint-eviction-controller") != off {
			t.Errorf("with the command %q, taint eviction is off: %t", command, !off)
		}
		if on, set := config.FeatureGates["B"]; config.Nodes[2].Image != "mine" || !config.FeatureGates["A"] || on || !set {
			t.Errorf("got %+v", config)
		}
	}
}

func TestBadOptions(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "cluster.yaml")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	const head = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
	for want, options := range map[string]Options{
		"lower-case letters":              {Name: "../Mine"},
		"not like Name=true":              {FeatureGates: "A"},
		"no such file":                    {Config: file("") + ".absent"},
		"not a Cluster":                   {Config: file("")},
		"line 3: field nods not found":    {Config: file(head + "nods: []")},
		"exactly one control-plane":       {Config: file(head + "nodes: [{role: control-plane}, {role: control-plane}]")},
		"with the label evictcheck.io/wo": {Config: file(head + "nodes: [{role: control-plane}, {role: worker}, {role: worker}]")},
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAllowancesFollowTheClustersFlags(t *testing.T) {
	for args, want := range map[string]target.Info{
		"": {MaxFailedNodes: 2, RequestRate: 20, NotReadyAllowance: 33 * time.Second, SilentAllowance: 83 * time.Second},
		"--node-monitor-period=1s --node-monitor-grace-period=20s --node-eviction-rate=3 --unhealthy-zone-threshold=1 --kube-api-qps=5": {
			MaxFailedNodes: 3, RequestRate: 5, NotReadyAllowance: 6 * time.Second, SilentAllowance: 26 * time.Second,
		},
	} {
		flags, err := parseManagerFlags(strings.Fields(args))
		must(t, err)
		got := target.Info{MaxNodes: 4}
		flags.describe(&got)
		if want.MaxNodes = 4; !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", args, got)
		}
	}
}

func TestNoEngine(t *testing.T) {
	home, temporary := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{"PATH": t.TempDir(), "HOME": home, "KUBECONFIG": filepath.Join(home, "config"), "TMPDIR": temporary, engineVariable: ""} {
		t.Setenv(name, value)
	}
	_, err := Start(t.Context(), Options{})
	for _, want := range []string{"needs a running container engine", "docker: not on PATH", "podman: not on PATH", "envtest"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, dir := range []string{home, temporary} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("it wrote %v", left)
		}
	}
}

func TestScriptsAreShell(t *testing.T) {
	for _, script := range []string{breakNetwork, bootScript, followsShutdowns, stopManager, startManager, nodeLogs, podman.removal("c")} {
		if output, err := exec.Command("/bin/sh", "-n", "-c", script).CombinedOutput(); err != nil {
			t.Errorf("%s: %s", script, output)
		}
	}
}

func TestGuardComesAndGoes(t *testing.T) {
	original := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Command: []string{"kube-scheduler"}, Env: []corev1.EnvVar{{Name: "NO_PROXY", Value: "10.96.0.0/16"}}, VolumeMounts: []corev1.VolumeMount{{Name: "kubeconfig"}}}},
		Volumes:    []corev1.Volume{{Name: "kubeconfig"}},
	}}
	pod := original.DeepCopy()
	withGuard(pod, "http://old")
	withGuard(pod, "http://new")
	if c := pod.Spec.Containers[0]; len(c.Command) != 2 || len(c.VolumeMounts) != 2 || len(pod.Spec.Volumes) != 2 || pod.Annotations[guardAnnotation] != "http://new" {
		t.Errorf("with the guard: %s", pod)
	}
	if exempt := pod.Spec.Containers[0].Env[0].Value; exempt != "10.96.0.0/16,new" {
		t.Errorf("NO_PROXY is %s", exempt)
	}
	if withGuard(pod, ""); pod.String() != original.String() {
		t.Errorf("without it: %s", pod)
	}
}

func TestALoopbackExtenderIsRefused(t *testing.T) {
	for _, url := range []string{"http://127.0.0.1:8888", "http://localhost:8888", "http://[::1]:8888"} {
		if err := (Options{ExtenderURL: url}).Validate(); err == nil || !strings.Contains(err.Error(), "the node itself") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
