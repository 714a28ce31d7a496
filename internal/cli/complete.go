package cli

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/infra/kubeconfig"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// addCompletionCommand adds cobra's own, and makes it runnable. Otherwise it would
// answer an unknown shell with its help and status 0, for the shell to source.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" {
			command.Example = "  source <(evictcheck completion bash)"
			command.RunE = func(*cobra.Command, []string) error {
				return badInput(errors.New("name a shell: bash, zsh, fish or powershell"))
			}
		}
	}
}

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	// This fails only for a flag that does not exist, or that is completed already.
	_ = command.RegisterFlagCompletionFunc(flag, complete)
}

func completeWith(command *cobra.Command, flag string, words []string) {
	completeFlag(command, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// completeList completes the last of a flag's words, which commas part.
func completeList(command *cobra.Command, flag string, words []string) {
	completeFlag(command, flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		var lists []string
		for _, word := range words {
			if !slices.Contains(strings.Split(before, ","), word) {
				lists = append(lists, before+word)
			}
		}
		return lists, cobra.ShellCompDirectiveNoFileComp
	})
}

// completeScenarios offers built-in scenarios. A shell offers files only if it is
// given no word, so those here that start as typed come with the names.
func completeScenarios(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	words := slices.DeleteFunc(catalog.Names(), func(name string) bool { return !strings.HasPrefix(name, typed) })
	if len(words) > 0 {
		files, _ := filepath.Glob(typed + "*") // typed starts a name, so it has no wildcard
		words = append(words, slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(file, ".") })...)
	}
	return words, cobra.ShellCompDirectiveDefault
}

func completeSelection(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	words := append(catalog.Names(), idsOf(oracle.Requirements())...)
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func (f *kubeconfigFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	kubeconfig, err := kubeconfig.Rules(f.path).Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(kubeconfig.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
