package kubelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	critesting "k8s.io/cri-api/pkg/apis/testing"
	"k8s.io/kubernetes/cmd/kubelet/app/options"
	realkubelet "k8s.io/kubernetes/pkg/kubelet"
	kubeletconfig "k8s.io/kubernetes/pkg/kubelet/apis/config"
	cadvisortesting "k8s.io/kubernetes/pkg/kubelet/cadvisor/testing"
	"k8s.io/kubernetes/pkg/kubelet/cm"
	"k8s.io/kubernetes/pkg/kubemark"
)

const (
	// machineVariable turns this test binary into a machine. It holds a machineSpec.
	machineVariable = "EVICTCHECK_MACHINE"
	nobody          = 65534

	beginShutdown  = syscall.SIGUSR1
	cancelShutdown = syscall.SIGUSR2
)

type machineSpec struct {
	Node       string
	Labels     map[string]string
	Dir        string
	Kubeconfig string
}

// runMachine returns only if it fails.
func runMachine(encoded string) error {
	var spec machineSpec
	if err := json.Unmarshal([]byte(encoded), &spec); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", spec.Kubeconfig)
	if err != nil {
		return err
	}
	if err := dropPrivileges(spec.Dir); err != nil {
		return err
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, beginShutdown, cancelShutdown)

	// Each boot has a folder of its own, which takes whatever would go to a standard place.
	dir, err := os.MkdirTemp(spec.Dir, "")
	if err != nil {
		return err
	}
	bus := "unix:path=" + filepath.Join(dir, "bus")
	if err := errors.Join(os.Setenv("TMPDIR", dir), os.Setenv("HOME", dir), os.Setenv("DBUS_SYSTEM_BUS_ADDRESS", bus), os.Chdir(dir)); err != nil {
		return err
	}
	realkubelet.ContainerLogsDir = filepath.Join(dir, "container-logs")
	logind, err := startLogind(dir, bus)
	if err != nil {
		return err
	}

	flags, settings, err := kubeletSettings(spec, dir)
	if err != nil {
		return err
	}
	config.QPS, config.Burst = float32(settings.KubeAPIQPS), int(settings.KubeAPIBurst)
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	hollow := kubemark.NewHollowKubelet(flags, settings, client, kubernetes.NewForConfigOrDie(config),
		&cadvisortesting.Fake{NodeName: spec.Node}, critesting.NewFakeImageService(), newRuntime(), cm.NewStubContainerManager())
	// This brings in the real prober; kubemark's calls even a dead container ready.
	hollow.KubeletDeps.ProbeManager = nil
	go hollow.Run(context.Background())

	for {
		if err := logind.prepareForShutdown(<-signals == beginShutdown); err != nil {
			return err
		}
	}
}

// kubeletSettings keeps the kubelet inside dir. Those of kubemark would put it in /tmp, and on every interface.
func kubeletSettings(spec machineSpec, dir string) (*options.KubeletFlags, *kubeletconfig.KubeletConfiguration, error) {
	flags := options.NewKubeletFlags()
	flags.HostnameOverride, flags.NodeLabels = spec.Node, spec.Labels
	flags.RootDirectory, flags.CertDirectory = dir, filepath.Join(dir, "pki")
	settings, err := options.NewKubeletConfiguration()
	if err != nil {
		return nil, nil, err
	}
	settings.EnableServer, settings.Address, settings.HealthzPort, settings.ReadOnlyPort = false, "127.0.0.1", 0, 0
	settings.ContainerRuntimeEndpoint = "unix://" + filepath.Join(dir, "unused")
	settings.VolumePluginDir, settings.PodLogsDir = filepath.Join(dir, "volume-plugins"), filepath.Join(dir, "pod-logs")
	settings.MakeIPTablesUtilChains, settings.CgroupsPerQOS, settings.ResolverConfig = false, false, ""
	settings.MaxOpenFiles = 1024
	settings.ShutdownGracePeriod.Duration = 30 * time.Second
	// The kubelet reports a cancelled shutdown, and mends a pod's status, only at these intervals.
	settings.NodeStatusUpdateFrequency.Duration, settings.SyncFrequency.Duration = 500*time.Millisecond, 10*time.Second
	return flags, settings, nil
}

// dropPrivileges makes root into nobody, with dir for its own. As root, a kubelet tunes the host.
func dropPrivileges(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	err := errors.Join(os.Chown(dir, nobody, nobody), syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
	if err != nil {
		return fmt.Errorf("giving up root: %w", err)
	}
	return nil
}

// containerRuntime is Kubernetes' fake runtime, whose containers die of SIGTERM when stopped.
type containerRuntime struct{ *critesting.FakeRuntimeService }

// exitsCleanly is the name of a container that catches SIGTERM and exits with 0 instead.
const exitsCleanly = "exits-cleanly"

func newRuntime() containerRuntime {
	fake := critesting.NewFakeRuntimeService()
	fake.FakeStatus = &runtimeapi.RuntimeStatus{Conditions: []*runtimeapi.RuntimeCondition{
		{Type: runtimeapi.RuntimeReady, Status: true},
		{Type: runtimeapi.NetworkReady, Status: true},
	}}
	return containerRuntime{fake}
}

// StartContainer takes a moment, as a real runtime does. The kubelet notes a ready sandbox in the background,
// and can write that older status over the one of a container that started at once, until its next periodic sync.
func (r containerRuntime) StartContainer(ctx context.Context, id string) error {
	time.Sleep(100 * time.Millisecond)
	return r.FakeRuntimeService.StartContainer(ctx, id)
}

func (r containerRuntime) StopContainer(ctx context.Context, id string, timeout int64) error {
	r.Lock()
	if container := r.Containers[id]; container != nil && container.Metadata.Name != exitsCleanly {
		container.ExitCode, container.Reason = 128+int32(syscall.SIGTERM), "Error"
	}
	r.Unlock()
	return r.FakeRuntimeService.StopContainer(ctx, id, timeout)
}
