package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/target/cluster"
)

// kubeconfigFlags are --kubeconfig and --context.
type kubeconfigFlags struct {
	command       *cobra.Command
	path, context string
}

func (f *kubeconfigFlags) add(command *cobra.Command) {
	f.command = command
	command.Flags().StringVar(&f.path, "kubeconfig", "", "use the cluster in the kubeconfig `FILE` (default $KUBECONFIG, ~/.kube/config, or the pod's own)")
	command.Flags().StringVar(&f.context, "context", "", "use the cluster of the kubeconfig context `NAME`")
	completeFlag(command, "context", f.completeContexts)
}

// namesACluster reports whether either flag is on the command line.
func namesACluster(command *cobra.Command) bool {
	return command.Flags().Changed("kubeconfig") || command.Flags().Changed("context")
}

func (f *kubeconfigFlags) load() (config *rest.Config, name string, err error) {
	config, name, err = cluster.LoadConfig(f.path, f.context)
	return config, name, badInput(err)
}

// clusterFlags say how to behave on a user's cluster.
type clusterFlags struct {
	kubeconfig kubeconfigFlags
	settings   cluster.Options
	labels     []string
	dryRun     bool
}

var clusterFlagNames = []string{
	"kubeconfig", "context", "dry-run", "label", "max-nodes", "max-rate", "node-grace-period", "allow-loops", "accept", "stop-cmd", "start-cmd",
}

func (f *clusterFlags) add(command *cobra.Command) {
	f.kubeconfig.add(command)
	flags, o := command.Flags(), &f.settings
	flags.BoolVar(&f.dryRun, "dry-run", false, "cluster: check it and list what would be created, but write nothing")
	flags.StringSliceVar(&f.labels, "label", nil, "cluster: put the label `KEY=VALUE` on every object (may be repeated)")
	flags.IntVar(&o.MaxNodes, "max-nodes", cluster.DefaultMaxNodes, "cluster: have at most `N` simulated Nodes at once")
	flags.IntVar(&o.MaxRate, "max-rate", cluster.DefaultMaxRate, "cluster: send at most `N` requests a second")
	flags.DurationVar(&o.NodeGracePeriod, "node-grace-period", 0, "cluster: its --node-monitor-grace-period (default: measured)")
	flags.BoolVar(&o.AllowLoops, "allow-loops", false, "cluster: also play the scenarios that can make it create and destroy pods at full speed")
	flags.StringSliceVar(&o.Accept, "accept", nil, "cluster: run in spite of the `HAZARD` that a refusal names (may be repeated); empty accepts none")
	completeList(command, "accept", cluster.Hazards())
	flags.StringVar(&o.StopCommand, "stop-cmd", "", "cluster: `CMD` kills its controller manager, for the restart scenarios")
	flags.StringVar(&o.StartCommand, "start-cmd", "", "cluster: `CMD` starts its controller manager again")
}

// options checks the flags and reads the kubeconfig, without a request.
func (f *clusterFlags) options() (cluster.Options, error) {
	options := f.settings
	var problems []error
	options.Labels = map[string]string{}
	for _, label := range f.labels {
		key, value, found := strings.Cut(label, "=")
		if !found {
			problems = append(problems, fmt.Errorf("--label %q is not like KEY=VALUE", label))
			continue
		}
		options.Labels[key] = value
	}
	if options.MaxNodes == 0 || options.MaxRate == 0 {
		problems = append(problems, errors.New("--max-nodes and --max-rate cannot be 0"))
	}
	var err error
	options.Config, options.Name, err = f.kubeconfig.load()
	return options, badInput(errors.Join(append(problems, options.Validate(), err)...))
}
