package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/internal/target/kind"
)

// kindFlags say which kind cluster to run on.
type kindFlags struct{ settings kind.Options }

var kindFlagNames = []string{"kind-cluster", "kind-config", "kind-image", "keep"}

func (f *kindFlags) add(command *cobra.Command) {
	flags, o := command.Flags(), &f.settings
	flags.StringVar(&o.Name, "kind-cluster", "", "kind: reuse the cluster `NAME`, or create it if there is none")
	flags.StringVar(&o.Config, "kind-config", "", "kind: create the cluster from `FILE` (default: the built-in one for the subject)")
	flags.StringVar(&o.Image, "kind-image", "", "kind: the nodes' `IMAGE`")
	flags.BoolVar(&o.Keep, "keep", false, "kind: do not delete the cluster afterwards")
}

// options takes the subject from the flags that kind shares with envtest. It needs no engine.
func (f *kindFlags) options(shared envtest.Options, version string) (kind.Options, error) {
	options := f.settings
	options.Subject, options.Guard, options.ExtenderURL, options.FeatureGates = shared.Subject, shared.Guard, shared.ExtenderURL, shared.FeatureGates
	options.Stretch = shared.Stretch
	if version != "" {
		if options.Image != "" {
			return options, badInput(errors.New("--kubernetes-version and --kind-image both name the nodes' image; leave one out"))
		}
		options.Image = launch.KindImage(version)
	}
	return options, badInput(options.Validate())
}
