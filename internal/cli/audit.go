package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/audit"
	"github.com/evictcheck/evictcheck/internal/audit/manifest"
)

func newAuditCommand(streams Streams) *cobra.Command {
	var flags auditFlags
	command := &cobra.Command{
		Use:   "audit [FILE|DIR ...]",
		Short: "Apply the rule to manifests or, read-only, to a live cluster",
		Long: `Audit shows each pod that is under a countdown or stuck, and each workload whose
tolerations do not do what they seem to, with what to change. It reads YAML and JSON
files, standard input, or with --cluster a live cluster, which it only lists.

With --lose-zone, --lose-node, --shut-down or --taint it rehearses that outage on a copy of
what it read, with Kubernetes' own scheduler and controllers in virtual time, and says when
each workload is whole again. The copy may have 5,000 nodes and 200,000 pods.

Exit status: 0 no warning, 1 a warning or what --fail-on names, 2 bad usage, bad input or
nothing to audit, 3 the cluster could not all be read or the gate could not be decided.`,
		Example: `  evictcheck audit deploy/
  helm template my-chart | evictcheck audit
  evictcheck audit . --ignore accepted.txt --output sarif
  evictcheck audit --cluster --taint drain=true:NoExecute --node node-7
  evictcheck audit --cluster --lose-node node-7 --return-after 10m
  evictcheck audit --cluster --lose-zone eu-west-1a --output html > outage.html
  evictcheck audit --cluster --lose-zone eu-west-1a --fail-on never-recovers`,
		RunE: func(command *cobra.Command, paths []string) error {
			options, err := flags.options()
			if err != nil {
				return badInput(err)
			}
			auditor := audit.New()
			auditor.Detailed = options.WhatIf.Asked()
			if err := flags.read(command.Context(), auditor, paths, streams); err != nil {
				return err
			}
			if flags.now == "" { // reading may have taken a while
				options.Now = time.Now()
			}
			broken := manifest.Join(auditor.Problems)
			report, err := auditReport(command.Context(), auditor, options, streams)
			if _, unplayed := errors.AsType[*audit.PlayError](err); unplayed {
				return err
			} else if err != nil {
				return badInput(errors.Join(broken, err))
			}
			if err = flags.write(streams.Out, report); broken != nil {
				return badInput(errors.Join(broken, err))
			}
			if len(report.Unread) > 0 {
				err = errors.Join(err, fmt.Errorf("the audit is incomplete: not allowed to list %s", strings.Join(report.Unread, ", ")))
			}
			return flags.conclude(report, err)
		},
	}
	flags.add(command)
	return command
}

func auditReport(ctx context.Context, auditor *audit.Auditor, options audit.Options, streams Streams) (audit.Report, error) {
	// The line appears with the first news, which a short rehearsal never has.
	var shown *progress
	options.Progress = func(doing string) {
		if shown == nil {
			shown = startProgress(streams.Err)
		}
		shown.note(doing)
	}
	report, err := auditor.Report(ctx, options)
	if shown != nil {
		shown.close()
	}
	return report, err
}

// conclude gives the exit status of a report that has been written.
func (f *auditFlags) conclude(report audit.Report, trouble error) error {
	onNotes, onOutage := slices.Contains(f.failOn, failOnNote), slices.Contains(f.failOn, failOnNever)
	switch {
	case onNotes && len(report.Notes) > 0, (onNotes || slices.Contains(f.failOn, failOnWarning)) && len(report.Warnings) > 0, onOutage && report.WhatIf.Never > 0:
		return exitWith(exitFailed, trouble)
	case trouble == nil && report.Empty():
		return badInput(errors.New("nothing was examined, so nothing has passed"))
	case onOutage && report.WhatIf.Unknown > 0:
		trouble = errors.Join(trouble, fmt.Errorf("%s not known to recover; to accept one, list it under never-recovers in the --ignore file",
			plural(report.WhatIf.Unknown, "a workload is", "%d workloads are")))
	}
	return exitWith(exitOK, trouble)
}

func (f *auditFlags) read(ctx context.Context, auditor *audit.Auditor, paths []string, streams Streams) error {
	switch live := f.cluster || namesACluster(f.kubeconfig.command); {
	case live && len(paths) > 0:
		return badInput(errors.New("give files or a cluster, not both"))
	case live:
		config, _, err := f.kubeconfig.load()
		if err != nil {
			return err
		}
		return auditor.ReadCluster(ctx, config, f.namespace)
	case f.namespace != "":
		return badInput(errors.New("--namespace needs --cluster"))
	case len(paths) > 0:
		return readManifests(ctx, auditor, paths, streams)
	case streams.interactive:
		return badInput(errors.New("nothing to audit; name files, pipe manifests in, or use --cluster"))
	}
	return readManifests(ctx, auditor, []string{"-"}, streams)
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

func (f *auditFlags) write(w io.Writer, report audit.Report) error {
	switch f.output {
	case outputJSON:
		return report.WriteJSON(w)
	case outputHTML:
		return report.WriteHTML(w)
	case outputSARIF:
		return report.WriteSARIF(w)
	}
	return report.WriteText(w, f.listSkipped)
}
