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
)

type auditFlags struct {
	cluster, listSkipped                   bool
	kubeconfig                             kubeconfigFlags
	namespace, now, output, ignore, failOn string
	defaults                               defaultTolerationFlag
	taints, nodes, lostNodes               []string
}

func (f *auditFlags) add(command *cobra.Command) {
	set := command.Flags()
	set.BoolVar(&f.cluster, "cluster", false, "read a live cluster; --kubeconfig and --context imply it")
	f.kubeconfig.add(command)
	set.StringVarP(&f.namespace, "namespace", "n", "", "read only the namespace `NAME` of the cluster (default: all)")
	set.StringVar(&f.now, "now", "", "take countdowns as of `TIME`, such as 2026-01-02T15:04:05Z, for a saved list")
	f.defaults.add(command, "what the pods show, else 300")
	set.StringSliceVar(&f.taints, "taint", nil, "show what the taint `KEY[=VALUE]:NoExecute` would do on --node (may be repeated)")
	set.StringSliceVar(&f.nodes, "node", nil, "the node `NAME` for --taint (may be repeated)")
	set.StringSliceVar(&f.lostNodes, "lose-node", nil, "show what would happen if the node `NAME` died (may be repeated)")
	set.StringVar(&f.ignore, "ignore", "", "drop the warnings and notes listed in `FILE`, a line each: CHECK KIND [NAMESPACE/]NAME [FILE]")
	addChoice(command, &f.failOn, "fail-on", "the mildest finding that gives exit status 1", failOnWarning, failOnNote)
	set.BoolVar(&f.listSkipped, "list-skipped", false, "name each file that was passed over")
	addFormatFlag(command, &f.output, outputText, outputJSON, outputSARIF)
}

func (f *auditFlags) options() (audit.Options, error) {
	options := audit.Options{Defaults: f.defaults.given}
	var err error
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
	q := audit.Question{Nodes: f.nodes, LostNodes: f.lostNodes}
	if (len(f.taints) == 0) != (len(f.nodes) == 0) {
		return q, errors.New("--taint and --node need each other")
	}
	if q.Asked() && f.output == outputSARIF {
		return q, errors.New("SARIF has no place for the answer to --taint or --lose-node; use --output text or json")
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
