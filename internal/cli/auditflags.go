package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictcheck/evictcheck/internal/audit"
	"github.com/evictcheck/evictcheck/internal/audit/stock"
	"github.com/evictcheck/evictcheck/internal/scenario"
)

const (
	outputSARIF = "sarif"

	failOnWarning = "warning"
	failOnNote    = "note"
	failOnNever   = "never-recovers"

	// longestPlay is for --for and --return-after alike.
	longestPlay = 7 * 24 * time.Hour
)

var failOnChoices = []string{failOnWarning, failOnNote, failOnNever}

type auditFlags struct {
	cluster, listSkipped           bool
	kubeconfig                     kubeconfigFlags
	namespace, now, output, ignore string
	defaults                       defaultTolerationFlag
	settings                       settingFlags
	failOn, taints                 []string
	// whatIf lacks its taints.
	whatIf audit.Question
}

func (f *auditFlags) add(command *cobra.Command) {
	set := command.Flags()
	set.BoolVar(&f.cluster, "cluster", false, "read a live cluster; --kubeconfig and --context imply it")
	f.kubeconfig.add(command)
	set.StringVarP(&f.namespace, "namespace", "n", "", "read only the namespace `NAME` of the cluster (default: all)")
	set.StringVar(&f.now, "now", "", "take countdowns as of `TIME`, such as 2026-01-02T15:04:05Z, for a saved list")
	f.defaults.add(command, "what the pods show, else 300")
	set.StringSliceVar(&f.taints, "taint", nil, "rehearse the taint `KEY[=VALUE]:NoExecute` on --node (may be repeated)")
	set.StringSliceVar(&f.whatIf.Nodes, "node", nil, "the node `NAME` for --taint (may be repeated)")
	set.StringSliceVar(&f.whatIf.LostNodes, "lose-node", nil, "rehearse the death of the node `NAME` (may be repeated)")
	set.StringSliceVar(&f.whatIf.LostZones, "lose-zone", nil, "rehearse the death of every node in the zone `NAME` (may be repeated)")
	set.StringSliceVar(&f.whatIf.ShutDownNodes, "shut-down", nil, "rehearse a graceful shutdown of the node `NAME` (may be repeated)")
	set.DurationVar(&f.whatIf.ShutdownGrace, "shutdown-grace-period", 30*time.Second, "how long a node takes to shut down, before it is off")
	set.DurationVar(&f.whatIf.ReturnAfter, "return-after", 0, "end the outage after this long: the nodes return, and the taints are lifted (default: never)")
	set.DurationVar(&f.whatIf.Longest, "for", 0, "play at most this long, after any return (default 24h)")
	f.settings.add(command)
	set.StringVar(&f.ignore, "ignore", "", "drop the warnings and notes listed in `FILE`, a line each: CHECK KIND [NAMESPACE/]NAME [FILE]")
	set.StringSliceVar(&f.failOn, "fail-on", []string{failOnWarning}, "`WHAT` gives exit status 1: warning, note (and warning), never-recovers, or several with commas")
	completeList(command, "fail-on", failOnChoices)
	set.BoolVar(&f.listSkipped, "list-skipped", false, "name each file that was passed over")
	addFormatFlag(command, &f.output, outputText, outputJSON, outputSARIF, outputHTML)
}

func (f *auditFlags) options() (audit.Options, error) {
	options := audit.Options{Defaults: f.defaults.given, Settings: f.settings.given(), Partial: f.namespace != ""}
	err := f.settings.validate()
	if err != nil {
		return options, err
	}
	if names := f.settings.names(); slices.Contains(names, scenario.NotReadySetting) || slices.Contains(names, scenario.UnreachableSetting) {
		stated := scenario.Stock().With(f.defaults.settings()).With(options.Settings)
		options.Defaults = &stock.Defaults{NotReady: stated.NotReadySeconds, Unreachable: stated.UnreachableSeconds}
	}
	if f.now != "" {
		if options.Now, err = time.Parse(time.RFC3339, f.now); err != nil {
			return options, fmt.Errorf("--now is %q; write it like 2026-01-02T15:04:05Z", f.now)
		}
	}
	if options.WhatIf, err = f.question(); err != nil || f.ignore == "" {
		return options, err
	}
	file, err := os.Open(f.ignore)
	if err != nil {
		return options, fmt.Errorf("--ignore: %w", err)
	}
	defer file.Close()
	options.Ignore, err = audit.ReadIgnoreList(f.ignore, file)
	return options, err
}

func (f *auditFlags) question() (audit.Question, error) {
	const outage = "an outage to rehearse: --lose-zone, --lose-node, --shut-down or --taint"
	q := f.whatIf
	switch {
	case len(f.failOn) == 0 || slices.ContainsFunc(f.failOn, func(what string) bool { return !slices.Contains(failOnChoices, what) }):
		return q, fmt.Errorf("--fail-on is %q; use %s", strings.Join(f.failOn, ","), strings.Join(failOnChoices, ", "))
	case (len(f.taints) == 0) != (len(q.Nodes) == 0):
		return q, errors.New("--taint and --node need each other")
	case min(q.ReturnAfter, q.Longest, q.ShutdownGrace) < 0 || max(q.ReturnAfter, q.Longest, q.ShutdownGrace) > longestPlay:
		return q, fmt.Errorf("--return-after, --for and --shutdown-grace-period must be from 0 to %gh", longestPlay.Hours())
	case q.Asked() && f.output == outputSARIF:
		return q, errors.New("SARIF has no place for the answer to an outage; use --output text, json or html")
	case q.Asked():
	case f.output == outputHTML:
		return q, errors.New("--output html needs " + outage)
	case slices.Contains(f.failOn, failOnNever):
		return q, errors.New("--fail-on never-recovers needs " + outage)
	case q.ReturnAfter+q.Longest > 0:
		return q, errors.New("--return-after and --for need " + outage)
	}
	for _, text := range f.taints {
		rest, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(rest, "=")
		if effect != string(corev1.TaintEffectNoExecute) {
			return q, fmt.Errorf("--taint is %q; write it like drain=true:NoExecute, since no other effect evicts", text)
		}
		if objections := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(objections) > 0 {
			return q, fmt.Errorf("--taint is %q, which the API server would refuse: %s", text, objections[0])
		}
		q.Taints = append(q.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoExecute})
	}
	return q, nil
}

// defaultTolerationFlag is --default-toleration-seconds. given is nil without it.
type defaultTolerationFlag struct{ given *stock.Defaults }

func (f *defaultTolerationFlag) add(command *cobra.Command, otherwise string) {
	command.Flags().Var(f, "default-toleration-seconds",
		"the cluster's default toleration of a failed node: `N`, or N,M for not-ready and unreachable (default: "+otherwise+")")
}

func (f *defaultTolerationFlag) Set(text string) error {
	var seconds []int64
	for _, part := range strings.SplitN(text, ",", 2) {
		n, err := strconv.ParseInt(part, 10, 64)
		if err != nil || n < 0 {
			return errors.New("give whole seconds, such as 60, or 60,30 for not-ready and unreachable")
		}
		seconds = append(seconds, n)
	}
	f.given = &stock.Defaults{NotReady: seconds[0], Unreachable: seconds[len(seconds)-1]}
	return nil
}

func (f *defaultTolerationFlag) String() string {
	if f.given == nil {
		return ""
	}
	return fmt.Sprintf("%d,%d", f.given.NotReady, f.given.Unreachable)
}

func (f *defaultTolerationFlag) Type() string { return "seconds" }

// settings are the flag's value, under Kubernetes' two names for it.
func (f *defaultTolerationFlag) settings() []scenario.Setting {
	if f.given == nil {
		return nil
	}
	return []scenario.Setting{
		{Name: scenario.NotReadySetting, Value: strconv.FormatInt(f.given.NotReady, 10)},
		{Name: scenario.UnreachableSetting, Value: strconv.FormatInt(f.given.Unreachable, 10)},
	}
}
