package onkind

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

// forGuest cuts a cluster file down to what two emulated cores can carry.
func forGuest(t *testing.T, file []byte) []byte {
	slower := strings.NewReplacer("grace-period: 20s", "grace-period: "+nodeGrace(), "UpdateFrequency: 2s", "UpdateFrequency: 4s")
	var config v1alpha4.Cluster
	must(t, yaml.Unmarshal([]byte(slower.Replace(string(file))), &config))
	config.Nodes, config.Networking.KubeProxyMode = config.Nodes[:3], "none"
	// They take out the control plane's probes, which cost a TLS handshake each second, and kill an API server that is only slow.
	patches, err := filepath.Abs("testdata/patches")
	must(t, err)
	config.Nodes[0].ExtraMounts = []v1alpha4.Mount{{HostPath: patches, ContainerPath: "/patches"}}
	config.Nodes[0].KubeadmConfigPatches = []string{"kind: InitConfiguration\npatches: {directory: /patches}"}
	file, err = yaml.Marshal(config)
	must(t, err)
	return file
}

// addKubeProxy gives a guest's cluster what only pods that use a Service need.
func (s site) addKubeProxy(t *testing.T) {
	const config = "\n---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nconntrack: {maxPerCore: 0}\n"
	s.shell(t, config, "grep -hv addon/kube-proxy /kind/kubeadm.conf - >/kind/proxy.conf && kubeadm init phase addon kube-proxy --config /kind/proxy.conf")
}

// favourControlPlane keeps workers that are busy from starving the API server, once its container exists.
func favourControlPlane(t *testing.T, cluster string) {
	go func() {
		for sleep.For(t.Context(), 30*time.Second) == nil && exec.Command("docker", "update", "--cpu-shares=32768", cluster+"-control-plane").Run() != nil {
		}
	}()
}

func nodeGrace() string {
	if inGuest {
		return "60s"
	}
	return "20s"
}
