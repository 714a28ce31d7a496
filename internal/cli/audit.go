package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/audit"
)

type auditFlags struct {
	cluster                bool
	kubeconfig             kubeconfigFlags
	namespace, now, output string
}

func newAuditCommand(streams Streams) *cobra.Command {
	var flags auditFlags
	command := &cobra.Command{
		Use:   "audit [FILE|DIR ...]",
		Short: "Apply the rule to manifests or, read-only, to a live cluster",
		Long: `Audit shows each pod that is under a countdown, with its deadline, and each workload
that is exposed to a known deviation of Kubernetes, with what to change. It reads
YAML and JSON files, standard input, or with --cluster a live cluster, which it only lists.

Exit status: 0 no warning, 1 a warning, 2 bad usage or input, 3 the cluster could not all be read.`,
		Example: `  evictcheck audit deploy/
  helm template my-chart | evictcheck audit
  evictcheck audit --cluster --namespace shop --output json`,
		RunE: func(command *cobra.Command, paths []string) error {
			report, err := flags.audit(command.Context(), paths, streams)
			if err != nil {
				return err
			}
			write, status := report.WriteText, exitOK
			if flags.output == outputJSON {
				write = report.WriteJSON
			}
			if len(report.Warnings) > 0 {
				status = exitFailed
			}
			if err = write(streams.Out); len(report.Unread) > 0 {
				err = errors.Join(err, fmt.Errorf("the audit is incomplete: not allowed to list %s", strings.Join(report.Unread, ", ")))
			}
			return exitWith(status, err)
		},
	}
	set := command.Flags()
	set.BoolVar(&flags.cluster, "cluster", false, "read a live cluster; --kubeconfig and --context imply it")
	flags.kubeconfig.add(command)
	set.StringVarP(&flags.namespace, "namespace", "n", "", "read only the namespace `NAME` of the cluster (default: all)")
	set.StringVar(&flags.now, "now", "", "take countdowns as of `TIME`, such as 2026-01-02T15:04:05Z, for a saved list")
	addOutputFlag(command, &flags.output)
	return command
}

func (f auditFlags) audit(ctx context.Context, paths []string, streams Streams) (audit.Report, error) {
	var now time.Time
	var err error
	if f.now != "" {
		if now, err = time.Parse(time.RFC3339, f.now); err != nil {
			return audit.Report{}, badInput(fmt.Errorf("--now is %q; write it like 2026-01-02T15:04:05Z", f.now))
		}
	}
	auditor := audit.New()
	switch live := f.cluster || f.kubeconfig.given(); {
	case live && len(paths) > 0:
		err = badInput(errors.New("give files or a cluster, not both"))
	case live:
		err = f.readCluster(ctx, auditor)
	case f.namespace != "":
		err = badInput(errors.New("--namespace needs --cluster"))
	case len(paths) > 0:
		err = readManifests(ctx, auditor, paths, streams)
	case streams.interactive:
		err = badInput(errors.New("nothing to audit; name files, pipe manifests in, or use --cluster"))
	default:
		err = readManifests(ctx, auditor, []string{"-"}, streams)
	}
	if err != nil {
		return audit.Report{}, err
	}
	return auditor.Report(cmp.Or(now, time.Now())), nil
}

// readManifests gives way to Ctrl-C, which a long file or a named pipe would not.
func readManifests(ctx context.Context, auditor *audit.Auditor, paths []string, streams Streams) error {
	done := make(chan error, 1)
	go func() { done <- auditor.ReadPaths(paths, streams.In) }()
	select {
	case err := <-done:
		return badInput(err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f auditFlags) readCluster(ctx context.Context, auditor *audit.Auditor) error {
	config, _, err := f.kubeconfig.load()
	if err != nil {
		return err
	}
	return auditor.ReadCluster(ctx, config, f.namespace)
}
