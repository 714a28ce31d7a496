package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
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
tolerations do not do what they seem to, with what to change. It can also say what a taint
or the loss of a node would do. It reads YAML and JSON files, standard input, or with
--cluster a live cluster, which it only lists.

Exit status: 0 no warning, 1 a warning, 2 bad usage or input, 3 the cluster could not all be read.`,
		Example: `  evictcheck audit deploy/
  helm template my-chart | evictcheck audit
  evictcheck audit . --ignore accepted.txt --output sarif
  evictcheck audit --cluster --taint drain=true:NoExecute --node node-7
  evictcheck audit --cluster --lose-node node-7`,
		RunE: func(command *cobra.Command, paths []string) error {
			options, err := flags.options()
			if err != nil {
				return badInput(err)
			}
			auditor := audit.New()
			if err := flags.read(command.Context(), auditor, paths, streams); err != nil {
				return err
			}
			if flags.now == "" { // reading may have taken a while
				options.Now = time.Now()
			}
			broken := manifest.Join(auditor.Problems)
			report, err := auditor.Report(options)
			if err != nil {
				return badInput(errors.Join(broken, err))
			}
			if err = flags.write(streams.Out, report); broken != nil {
				return badInput(errors.Join(broken, err))
			}
			if len(report.Unread) > 0 {
				err = errors.Join(err, fmt.Errorf("the audit is incomplete: not allowed to list %s", strings.Join(report.Unread, ", ")))
			}
			if len(report.Warnings) > 0 || flags.failOn == failOnNote && len(report.Notes) > 0 {
				return exitWith(exitFailed, err)
			}
			return exitWith(exitOK, err)
		},
	}
	flags.add(command)
	return command
}

func (f *auditFlags) read(ctx context.Context, auditor *audit.Auditor, paths []string, streams Streams) error {
	switch live := f.cluster || f.kubeconfig.given(); {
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
	case outputSARIF:
		return report.WriteSARIF(w)
	}
	return report.WriteText(w, f.listSkipped)
}
