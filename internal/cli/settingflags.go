package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evictcheck/evictcheck/internal/scenario"
)

// settingFlags are Kubernetes' own flags that bear on eviction.
type settingFlags struct{ set *pflag.FlagSet }

func (f *settingFlags) add(command *cobra.Command) {
	f.set = new(scenario.Stock()).Flags()
	f.set.VisitAll(func(flag *pflag.Flag) {
		// envtest has defaults of its own, so these are only called stock.
		flag.Usage, flag.DefValue = "control plane: "+flag.Usage+" (stock: "+flag.DefValue+")", "0"
	})
	command.Flags().AddFlagSet(f.set)
}

// given returns those that the command line sets.
func (f *settingFlags) given() (settings []scenario.Setting) {
	if f.set == nil {
		return nil
	}
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			settings = append(settings, scenario.Setting{Name: flag.Name, Value: flag.Value.String()})
		}
	})
	return settings
}

func (f *settingFlags) names() (names []string) {
	for _, setting := range f.given() {
		names = append(names, setting.Name)
	}
	return names
}

func (f *settingFlags) validate() error {
	var problems []error
	for _, setting := range f.given() {
		if err := setting.Check(); err != nil {
			problems = append(problems, fmt.Errorf("--%s %w", setting.Name, err))
		}
	}
	return badInput(errors.Join(problems...))
}

// applyTo writes them into the scenarios, so that a report shows what each was played under.
func (f *settingFlags) applyTo(scenarios []scenario.Scenario) {
	for i, s := range scenarios {
		scenarios[i] = s.Under(f.given())
	}
}
