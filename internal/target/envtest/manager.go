package envtest

import (
	"errors"
	"fmt"
	"strings"
)

const (
	managerName          = "kube-controller-manager"
	evictionName         = "taint-eviction-controller"
	claimsName           = "resourceclaim-controller"
	taintManagerFlag     = "enable-taint-manager"
	separateEvictionGate = "SeparateTaintEvictionController"
)

// separatesEviction reports whether taint eviction is a controller of its own,
// as from 1.29. Before, it is part of node lifecycle.
func (b binary) separatesEviction() bool { return strings.Contains(b.help, " "+evictionName) }

// checkReplaceable refuses a split of the jobs that this controller manager
// cannot honour: two evictors would give false verdicts.
func checkReplaceable(o Options, manager binary) error {
	eviction, lifecycle := o.replaces(TaintEviction), o.replaces(NodeLifecycle)
	separate := manager.separatesEviction() && !gateOff(o.FeatureGates, separateEvictionGate)
	if eviction && !lifecycle && !separate && !manager.hasFlag(taintManagerFlag) {
		return errors.New("this kube-controller-manager cannot turn off taint eviction alone (1.27 and 1.28 cannot); " +
			"use another release, or replace node-lifecycle too")
	}
	return nil
}

// managerFlags run all that the subject does not stand in for, and taint eviction only if it evicts.
func managerFlags(o Options, manager binary, kubeconfig string, evicts bool, beside ...string) []string {
	// Every release accepts these short names.
	controllers := []string{"deployment", "replicaset", "statefulset", "job", "podgc"}
	var flags []string
	if strings.Contains(manager.help, " "+claimsName) {
		controllers = append(controllers, claimsName)
	}
	if !o.replaces(DaemonSet) {
		controllers = append(controllers, "daemonset")
	}
	if !o.replaces(NodeLifecycle) {
		controllers = append(controllers, "nodelifecycle")
	}
	switch {
	case evicts && manager.separatesEviction():
		controllers = append(append(controllers, evictionName), beside...)
	case o.replaces(TaintEviction) && manager.hasFlag(taintManagerFlag):
		flags = append(flags, "--"+taintManagerFlag+"=false")
	}

	if o.Stock {
		controllers = everyController(o, manager)
	}
	for _, setting := range o.settingFlags(false) {
		flags = append(flags, "--"+setting.Name+"="+setting.Value)
	}
	return append(flags, commonManagerFlags(o, manager, kubeconfig, controllers)...)
}

// everyController leaves out, of those that run by default, only what the subject stands in for.
func everyController(o Options, manager binary) []string {
	controllers := []string{"*"}
	for job, name := range map[Job]string{TaintEviction: evictionName, DeviceEviction: deviceEvictionName, NodeLifecycle: "nodelifecycle", DaemonSet: "daemonset"} {
		if o.replaces(job) && (job == NodeLifecycle || job == DaemonSet || strings.Contains(manager.help, " "+name)) {
			controllers = append(controllers, "-"+name)
		}
	}
	return controllers
}

func commonManagerFlags(o Options, manager binary, kubeconfig string, controllers []string) []string {
	flags := append(manager.quietFlags(),
		"--kubeconfig="+kubeconfig,
		"--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false",
		fmt.Sprintf("--kube-api-qps=%g", o.rate()),
		fmt.Sprintf("--kube-api-burst=%d", o.burst()))
	return append(flags, o.gateFlags()...)
}
