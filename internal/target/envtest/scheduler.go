package envtest

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
)

const schedulerName = "kube-scheduler"

// schedulerConfig is the part of KubeSchedulerConfiguration that we set.
type schedulerConfig struct {
	APIVersion       string `json:"apiVersion"`
	Kind             string `json:"kind"`
	ClientConnection struct {
		Kubeconfig string  `json:"kubeconfig"`
		QPS        float64 `json:"qps,omitempty"`
		Burst      int     `json:"burst,omitempty"`
	} `json:"clientConnection"`
	LeaderElection struct {
		LeaderElect bool `json:"leaderElect"`
	} `json:"leaderElection"`
	HealthzBindAddress   string     `json:"healthzBindAddress,omitempty"`
	MetricsBindAddress   string     `json:"metricsBindAddress,omitempty"`
	PodMaxBackoffSeconds int        `json:"podMaxBackoffSeconds,omitempty"`
	Extenders            []extender `json:"extenders,omitempty"`
}

// extender is not nodeCacheCapable, so the guard is sent whole Nodes.
type extender struct {
	URLPrefix  string `json:"urlPrefix"`
	FilterVerb string `json:"filterVerb"`
	Ignorable  bool   `json:"ignorable"`
}

func schedulerConfigVersion(minor uint) string {
	switch {
	case minor >= 25:
		return "v1"
	case minor >= 23:
		return "v1beta3"
	case minor == 22:
		return "v1beta2"
	case minor >= 19:
		return "v1beta1"
	}
	return "v1alpha2"
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (t *Target) startScheduler(scheduler binary, minor uint) error {
	o := t.options
	user, err := t.plane.addUser("system:kube-scheduler", administrators)
	if err != nil {
		return err
	}
	config := schedulerConfig{APIVersion: "kubescheduler.config.k8s.io/" + schedulerConfigVersion(minor), Kind: "KubeSchedulerConfiguration"}
	config.ClientConnection.Kubeconfig = user.kubeconfig
	if !o.Stock {
		config.ClientConnection.QPS, config.ClientConnection.Burst = o.rate(), o.burst()
		// Other scenarios' nodes keep waking a waiting pod, and each try would lengthen its back-off, up to 10 s.
		config.PodMaxBackoffSeconds = 1
	}
	// Up to 1.22 the file outranks --port=0 and cannot close the port, which by default is on every interface.
	if minor <= 22 {
		if config.HealthzBindAddress, err = freeAddress(); err != nil {
			return err
		}
		config.MetricsBindAddress = config.HealthzBindAddress
	}
	guard, err := t.serveGuard()
	if err != nil {
		return err
	}
	if guard != "" {
		config.Extenders = []extender{{URLPrefix: guard, FilterVerb: filterVerb, Ignorable: true}}
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	path := filepath.Join(t.supervisor.Dir(), "scheduler.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}

	flags := append([]string{"--config=" + path}, scheduler.quietFlags()...)
	child, err := t.supervisor.Start(serverCommand(schedulerName, scheduler.path, append(flags, o.gateFlags()...)...))
	if err == nil {
		t.watch(child)
	}
	return err
}
