package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	neturl "net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"

	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	schedulerManifest   = "/etc/kubernetes/manifests/kube-scheduler.yaml"
	schedulerConfigPath = "/etc/kubernetes/evictcheck-scheduler.json"
	schedulerKubeconfig = "/etc/kubernetes/scheduler.conf"
	// guardName is the volume of the scheduler's configuration, and guardAnnotation the URL in it.
	guardName       = "evictcheck-guard"
	guardAnnotation = "evictcheck.io/guard"
	// desktopHost is how containers reach this machine's loopback, where the engine runs in a virtual machine.
	desktopHost = "host.docker.internal"
)

// prepareShutdowns finds out whether shutdowns can be judged, and points the scheduler at the guard, if there is one.
func (t *Target) prepareShutdowns(ctx context.Context, c containers, worker string) error {
	url := ""
	switch {
	case t.info.Components.ShutdownGuard == "":
		t.noShutdown = target.NoGuard
	case c.on(ctx, worker, followsShutdowns) != nil:
		t.noShutdown = "these kubelets do not follow shutdowns; that takes the node image of `make kind-image` and a shutdownGracePeriod"
	case t.options.Guard == nil:
		url = t.options.ExtenderURL
	default:
		var err error
		if url, err = t.serveGuard(ctx, c.controlPlane); err != nil {
			t.noShutdown = "the scheduler cannot reach the shutdown guard on this machine: " + err.Error()
		}
	}
	if url != "" {
		t.workers.reachGuard = func(ctx context.Context) error { return reach(ctx, c.controlPlane, url) }
	}
	t.undo = append(t.undo, func(ctx context.Context) error {
		if !t.cluster.stays() {
			return nil
		}
		return t.setGuard(ctx, c.controlPlane, "")
	})
	return t.setGuard(ctx, c.controlPlane, url)
}

// serveGuard listens on the one address of this machine that the nodes can reach.
func (t *Target) serveGuard(ctx context.Context, plane nodes.Node) (string, error) {
	t.guard = &http.Server{Handler: t.options.Guard, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	if _, err := run(ctx, plane, "getent hosts "+desktopHost); err == nil {
		// Podman has that name too, for an address that is not loopback.
		if url, err := t.listen(ctx, plane, "127.0.0.1", desktopHost); err == nil {
			return url, nil
		}
	}
	gateway, err := run(ctx, plane, `ip -4 route show default | awk '{print $3; exit}'`)
	if err != nil {
		return "", err
	}
	if net.ParseIP(gateway) == nil {
		return "", fmt.Errorf("%s has no IPv4 gateway", plane)
	}
	return t.listen(ctx, plane, gateway, gateway)
}

func (t *Target) listen(ctx context.Context, plane nodes.Node, address, host string) (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		return "", err
	}
	go func() { _ = t.guard.Serve(listener) }() // It ends with its listener.
	url := "http://" + net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if err := reach(ctx, plane, url); err != nil {
		_ = listener.Close() // It is of no use either way.
		return "", err
	}
	return url, nil
}

// reach sees whether anything answers at a URL. The scheduler ignores a guard that does not, and the subject would get the blame.
func reach(ctx context.Context, plane nodes.Node, url string) error {
	// curl's own words, since an error of the command would quote the URL, and any password in it.
	said, err := run(ctx, plane, `curl --silent --show-error --globoff --noproxy '*' --max-time 10 --output /dev/null --url "$1" 2>&1 || echo .`, url)
	if err != nil {
		return fmt.Errorf("%s could not be asked", plane)
	}
	if said != "" {
		return errors.New(strings.TrimSpace(strings.TrimSuffix(said, ".")))
	}
	return nil
}

// setGuard restarts the scheduler with the guard at that URL, or with none, unless it runs so already.
func (t *Target) setGuard(ctx context.Context, plane nodes.Node, url string) error {
	pod, err := readManifest(ctx, plane, schedulerManifest)
	if err != nil || pod.Annotations[guardAnnotation] == url {
		return err
	}
	withGuard(pod, url)
	manifest, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	if err := nodeutils.WriteFile(plane, schedulerConfigPath, schedulerConfig(schedulerKubeconfig, url)); err != nil {
		return explain(err)
	}
	if err := nodeutils.WriteFile(plane, schedulerManifest, string(manifest)); err != nil {
		return explain(err)
	}
	return await(ctx, "the scheduler to restart", func(ctx context.Context) (bool, error) {
		mirror, err := t.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name+"-"+plane.String(), metav1.GetOptions{})
		return err == nil && mirror.Annotations[guardAnnotation] == url && slices.ContainsFunc(mirror.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}), err
	})
}

// withGuard edits the scheduler's static pod. An empty URL takes the guard out again.
func withGuard(pod *corev1.Pod, url string) {
	const flag = "--config=" + schedulerConfigPath
	container := &pod.Spec.Containers[0]
	container.Command = slices.DeleteFunc(container.Command, func(arg string) bool { return arg == flag })
	container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == guardName })
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == guardName })
	for i := range container.Env {
		// kubeadm hands the machine's proxy on to the scheduler, and kind exempts only the cluster's own addresses.
		if variable := &container.Env[i]; strings.EqualFold(variable.Name, "no_proxy") {
			variable.Value = strings.TrimSuffix(variable.Value, exemption(pod.Annotations[guardAnnotation])) + exemption(url)
		}
	}
	delete(pod.Annotations, guardAnnotation)
	if url == "" {
		return
	}
	container.Command = append(container.Command, flag)
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: guardName, MountPath: schedulerConfigPath, ReadOnly: true})
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name: guardName, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: schedulerConfigPath}},
	})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, guardAnnotation, url)
}

// exemption is what a guard at that URL adds to NO_PROXY.
func exemption(address string) string {
	if u, err := neturl.Parse(address); err == nil && u.Hostname() != "" {
		return "," + u.Hostname()
	}
	return ""
}

func schedulerConfig(kubeconfig, url string) string {
	return fmt.Sprintf(`{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
 "clientConnection": {"kubeconfig": %q},
 "extenders": [{"urlPrefix": %q, "filterVerb": "filter", "ignorable": true}]}
`, kubeconfig, url)
}
