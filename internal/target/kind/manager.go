package kind

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evictcheck/evictcheck/internal/target"
)

const (
	separateEvictionMinor = 29
	// reactionAllowance covers the kubelet's and node lifecycle's own requests.
	reactionAllowance = 3 * time.Second
	// unhealthyCount unready nodes can make node lifecycle take the zone for unhealthy.
	unhealthyCount = 3
)

// managerFlags are the controller manager's settings that bear on verdicts. They
// are read from the cluster, since a user's file or a reused cluster may have any.
type managerFlags struct {
	controllers                  []string
	monitorPeriod, gracePeriod   time.Duration
	evictionRate, unhealthyShare float64
	requestRate                  float64
}

func parseManagerFlags(args []string) (managerFlags, error) {
	f := managerFlags{monitorPeriod: 5 * time.Second, gracePeriod: 50 * time.Second, evictionRate: 0.1, unhealthyShare: 0.55, requestRate: target.UsualRate}
	for _, arg := range args {
		var err error
		// kubeadm writes every flag as --name=value.
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "--controllers":
			f.controllers = append(f.controllers, strings.Split(value, ",")...)
		case "--node-monitor-period":
			f.monitorPeriod, err = time.ParseDuration(value)
		case "--node-monitor-grace-period":
			f.gracePeriod, err = time.ParseDuration(value)
		case "--node-eviction-rate":
			if f.evictionRate, err = strconv.ParseFloat(value, 64); err == nil && f.evictionRate <= 0 {
				err = errors.New("no failed node would be tainted")
			}
		case "--unhealthy-zone-threshold":
			f.unhealthyShare, err = strconv.ParseFloat(value, 64)
		case "--kube-api-qps":
			f.requestRate, err = strconv.ParseFloat(value, 64)
		}
		if err != nil {
			return f, fmt.Errorf("the controller manager's %s: %w", arg, err)
		}
	}
	return f, nil
}

// suit refuses a cluster that would have two evictors, or none.
func (f managerFlags) suit(builtIn bool, minor uint) error {
	switch off := slices.Contains(f.controllers, "-taint-eviction-controller"); {
	case !builtIn && minor < separateEvictionMinor:
		return fmt.Errorf("on kind, a subject other than Kubernetes needs release 1.%d or later", separateEvictionMinor)
	case builtIn && off:
		return errors.New("this cluster's own taint eviction is off; name another subject, or use a cluster made from kind-config/kubernetes.yaml")
	case !builtIn && !off:
		return errors.New("this cluster's own taint eviction would work beside the subject; use a cluster made from kind-config/reference.yaml")
	}
	return nil
}

// describe needs info.MaxNodes.
func (f managerFlags) describe(info *target.Info) {
	info.RequestRate = min(f.requestRate, target.UsualRate)
	info.MaxFailedNodes = info.MaxNodes - 1
	if f.unhealthyShare < 1 {
		info.MaxFailedNodes = min(info.MaxFailedNodes, unhealthyCount-1)
	}
	turns := time.Duration(float64(info.MaxFailedNodes) / f.evictionRate * float64(time.Second))
	info.NotReadyAllowance = 2*f.monitorPeriod + turns + reactionAllowance
	info.SilentAllowance = f.gracePeriod + info.NotReadyAllowance
}
