package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/runner"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use %s", strings.Join(c.allowed, " or "))
	}
	*c.value = value
	return nil
}

// addChoice adds a flag whose default is the first word allowed.
func addChoice(command *cobra.Command, value *string, name, usage string, allowed ...string) {
	*value = allowed[0]
	command.Flags().Var(choice{value, allowed}, name, usage)
	completeWith(command, name, allowed)
}

const (
	outputText = "text"
	outputJSON = "json"
)

func addOutputFlag(command *cobra.Command, output *string) {
	addFormatFlag(command, output, outputText, outputJSON)
}

// addFormatFlag adds --output, whose default is the first format.
func addFormatFlag(command *cobra.Command, output *string, formats ...string) {
	*output = formats[0]
	command.Flags().VarP(choice{output, formats}, "output", "o", "format of the results")
	completeWith(command, "output", formats)
}

// waiverFlags are --profile, --waive and --require.
type waiverFlags struct {
	profile        string
	waive, require []string
}

func (f *waiverFlags) add(command *cobra.Command) {
	addChoice(command, &f.profile, "profile", "core waives every extended requirement, strict none", oracle.ProfileCore, oracle.ProfileStrict)
	command.Flags().StringSliceVar(&f.waive, "waive", nil, "also waive the requirement `ID` (may be repeated)")
	command.Flags().StringSliceVar(&f.require, "require", nil, "also require the extended requirement `ID` (may be repeated)")
	extended := idsOf(slices.DeleteFunc(oracle.Requirements(), func(r oracle.Requirement) bool { return !r.Extended() }))
	completeList(command, "waive", extended)
	completeList(command, "require", extended)
}

func (f *waiverFlags) waivers() (judge.Waivers, error) {
	requirements := func(ids []string) (listed []oracle.Requirement) {
		for _, id := range ids {
			listed = append(listed, oracle.Requirement(strings.TrimSpace(id)))
		}
		return listed
	}
	waivers, err := judge.NewWaivers(f.profile, requirements(f.waive), requirements(f.require))
	return waivers, badInput(err)
}

// selectionFlags are --focus, --skip and --slow.
type selectionFlags struct {
	focus, skip string
	slow        bool
}

func (f *selectionFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.focus, "focus", "", "take only the scenarios whose name or requirements match `REGEX`; empty takes all")
	command.Flags().StringVar(&f.skip, "skip", "", "leave out the scenarios whose name or requirements match `REGEX`; empty leaves out none")
	command.Flags().BoolVar(&f.slow, "slow", false, "add the slow set to the catalog: scenarios that take minutes of real time, or need the cluster to themselves")
	completeFlag(command, "focus", completeSelection)
	completeFlag(command, "skip", completeSelection)
}

// load reads the files, folders and scenarios named, or else the built-in catalog, and selects from them.
// In virtual time no scenario is slow, so there the catalog is the whole of it.
func (f *selectionFlags) load(paths []string, streams Streams, virtual bool) ([]scenario.Scenario, error) {
	focus, focusErr := compileFlag("--focus", f.focus)
	skip, skipErr := compileFlag("--skip", f.skip)
	var scenarios []scenario.Scenario
	var loadErr error
	if len(paths) == 0 && (f.slow || virtual) {
		scenarios, loadErr = catalog.Whole()
	} else if scenarios, loadErr = catalog.Load(paths, streams.In, launch.Rehearse); f.slow {
		loadErr = errors.Join(loadErr, errors.New("--slow adds to the whole catalog; name a slow scenario as you do any other"))
	}
	if err := errors.Join(focusErr, skipErr, loadErr); err != nil {
		return nil, badInput(err)
	}
	scenarios = slices.DeleteFunc(scenarios, func(s scenario.Scenario) bool {
		words := append(idsOf(catalog.Requirements(s)), s.Name)
		return !slices.ContainsFunc(words, focus.MatchString) || (f.skip != "" && slices.ContainsFunc(words, skip.MatchString))
	})
	if len(scenarios) == 0 {
		return nil, badInput(errors.New("--focus and --skip leave no scenario; each takes a regular expression, and 'evictcheck list' shows the names"))
	}
	return scenarios, nil
}

func compileFlag(flag, pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return compiled, nil
}

// timingFlags are --slack and --startup-timeout.
type timingFlags struct{ slack, startupTimeout time.Duration }

func (f *timingFlags) add(command *cobra.Command) {
	command.Flags().DurationVar(&f.slack, "slack", 0,
		fmt.Sprintf("how late an eviction may be (default: measured, from %s to %s)", judge.MinSlack, judge.MaxSlack))
	command.Flags().DurationVar(&f.startupTimeout, "startup-timeout", runner.DefaultStartupTimeout,
		"how long the subject has, after each start, to evict a canary pod")
}

func (f *timingFlags) validate() error {
	if f.slack < 0 || f.slack > time.Hour {
		return badInput(fmt.Errorf("--slack is %s; it must be from 0s (measured) to 1h", f.slack))
	}
	if f.startupTimeout <= 0 {
		return badInput(fmt.Errorf("--startup-timeout is %s; it must be more than 0s", f.startupTimeout))
	}
	return nil
}
