package kind

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/exec"
)

// folderNode runs a node's scripts on this machine, with their paths moved into a folder.
type folderNode struct {
	nodes.Node
	root string
	dead bool
}

func newFolderNode(t *testing.T, files map[string]string) folderNode {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are for Linux")
	}
	n := folderNode{root: t.TempDir()}
	for path, text := range files {
		must(t, errors.Join(os.MkdirAll(filepath.Dir(n.root+path), 0o755), os.WriteFile(n.root+path, []byte(text), 0o755)))
	}
	return n
}

func (n folderNode) String() string { return filepath.Base(n.root) }

func (n folderNode) CommandContext(ctx context.Context, name string, args ...string) exec.Cmd {
	if n.dead {
		return exec.CommandContext(ctx, "false")
	}
	args[1] = strings.NewReplacer("/etc/", n.root+"/etc/", "/run/", n.root+"/run/", "/var/", n.root+"/var/", "journalctl", "absent-tool").Replace(args[1])
	return exec.CommandContext(ctx, name, args...)
}

func (n folderNode) SerialLogs(w io.Writer) error {
	_, err := io.WriteString(w, "it never booted")
	return err
}

func TestTheNetworkStaysDownUntilItIsMended(t *testing.T) {
	const config = "/etc/cni/net.d/10-kindnet.conflist"
	node := newFolderNode(t, map[string]string{config: "{}"})
	loadedFirst := func(scripts ...string) string {
		for _, script := range scripts {
			_, err := run(t.Context(), node, script)
			must(t, err)
		}
		files, err := filepath.Glob(node.root + "/etc/cni/net.d/*")
		must(t, err)
		return strings.TrimPrefix(files[0], node.root)
	}
	if got := loadedFirst(breakNetwork, breakNetwork, "echo {} >"+config); got != cniBlock {
		t.Errorf("once kindnetd has written its file again, the runtime loads %s", got)
	}
	if got := loadedFirst(mendNetwork, mendNetwork); got != config {
		t.Errorf("once mended, the runtime loads %s", got)
	}
}

func TestEachStartOfTheManagerIsANewPod(t *testing.T) {
	node := newFolderNode(t, map[string]string{
		parkedManifest: `{kind: Pod, spec: {containers: [{command: [kube-controller-manager, "--controllers=*,'$a'"]}]}}`, "/etc/kubernetes/manifests/etcd.yaml": "",
	})
	manager, err := findManager(t.Context(), node)
	must(t, err)
	start := func() string {
		must(t, manager.Start(t.Context()))
		pod, err := readManifest(t.Context(), node, managerManifest)
		if must(t, err); pod.Kind != "Pod" || pod.Spec.String() != manager.pod.Spec.String() {
			t.Errorf("it became %s", pod)
		}
		return pod.String()
	}
	last := manager.pod.String()
	for range 2 {
		if start() != last {
			t.Error("starting one that runs restarted it")
		}
		must(t, os.Rename(node.root+managerManifest, node.root+parkedManifest))
		now := start()
		if now == last {
			t.Error("it came back as the same pod")
		}
		last = now
	}
}

func TestAGuardOutOfReach(t *testing.T) {
	if _, err := osexec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	node, server := newFolderNode(t, nil), httptest.NewServer(http.NotFoundHandler())
	url := strings.Replace(server.URL, "//", "//me:secret@", 1) + "/a;b'c"
	must(t, reach(t.Context(), node, url))
	server.Close()
	if err := reach(t.Context(), node, url); err == nil || !strings.Contains(err.Error(), "curl: (7)") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestLogsAreSavedWithWhateverANodeHas(t *testing.T) {
	working, dead := newFolderNode(t, map[string]string{"/var/log/containers/manager_kube-system_a.log": "Deleting pod"}), newFolderNode(t, nil)
	dead.dead = true
	dir, err := saveLogs([]nodes.Node{working, dead}, t.TempDir())
	must(t, err)
	for node, want := range map[folderNode]string{working: "Deleting pod", dead: "never booted"} {
		if text, _ := os.ReadFile(filepath.Join(dir, node.String()+".log")); !strings.Contains(string(text), want) {
			t.Errorf("got %q, want %q", text, want)
		}
	}
}

func TestAPodThatDoesNotRunGivesTheKubeletsReason(t *testing.T) {
	waiting := func(reason, message string) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}}}
	}
	for want, status := range map[string]corev1.PodStatus{
		"CreateContainerConfigError: image will run as root": waiting("CreateContainerConfigError", "image will run as root"),
		"ErrImagePull: no such host":                         waiting("ErrImagePull", "no such host"),
		"FailedCreatePodSandBox: no cgroup":                  waiting("ContainerCreating", ""),
		"OutOfpods":                                          {Phase: corev1.PodFailed, Reason: "OutOfpods"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := fake.NewClientset(&corev1.Event{Type: corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Message: "no cgroup"})
			err := runPod(t.Context(), client, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "first"}, Status: status})
			if err == nil || !strings.HasSuffix(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestPodsNameTheirUserAndPullNothing(t *testing.T) {
	spec := corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{}, Containers: []corev1.Container{{Image: "registry.k8s.io/pause:3.10"}}}
	images := []corev1.ContainerImage{{Names: []string{"registry.k8s.io/pause@sha256:0", "registry.k8s.io/pause:3.11"}}, {Names: []string{"registry.k8s.io/etcd:3"}}}
	shapePods(&corev1.Node{Status: corev1.NodeStatus{Images: images}})(nil, &spec)
	if user := spec.SecurityContext.RunAsUser; user == nil || *user == 0 || spec.Containers[0].Image != "registry.k8s.io/pause:3.11" {
		t.Errorf("got %s", &spec)
	}
}
