package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictcheck/evictcheck/internal/observe/auditlog"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target"
)

type whyFlags struct {
	observeFlags
	since, until string
	printPolicy  bool
}

func newWhyCommand(streams Streams) *cobra.Command {
	var f whyFlags
	command := &cobra.Command{
		Use:   "why [FILE|DIR|-]...",
		Short: "Say from an audit log why each pod went, and whether that was right",
		Long: `Why reads API servers' audit logs, or the output of 'kubectl get pods,nodes,events
-A -o json'. For each pod that went it says who removed it, and how. For a taint
it says whether the eviction was on time, and what the reference controller would
have done. It also lists the pods that were due and stayed, and loops.

Logs may be gzipped, in any order, and as GKE, EKS or AKS export them. With no
argument, it reads standard input.

Exit status: 1 if an eviction broke a requirement in force, 2 for bad usage or
input, and otherwise 0, even where the input proves no verdict.`,
		Example: `  evictcheck why /var/log/kubernetes/audit --pod shop/web-0
  evictcheck why audit-*.log.gz --since 12h --report-dir night
  kubectl get pods,nodes,events -A -o json | evictcheck why
  evictcheck why --print-policy > audit-policy.yaml`,
		RunE: func(command *cobra.Command, paths []string) error { return f.run(command.Context(), paths, streams) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.since, "since", "", "tell only of what happened from `TIME` on: like 2026-01-31T22:00:00Z, a date in UTC, or a time ago like 12h")
	flags.StringVar(&f.until, "until", "", "tell only of what happened up to `TIME`")
	f.add(command)
	flags.BoolVar(&f.printPolicy, "print-policy", false, "print the audit policy under which a log proves every verdict, and read nothing")
	return command
}

func (f *whyFlags) run(ctx context.Context, paths []string, streams Streams) error {
	if f.printPolicy {
		_, err := io.WriteString(streams.Out, auditlog.Policy)
		return err
	}
	var sinceErr, untilErr, usageErr error
	f.filter.Since, sinceErr = parseMoment("--since", f.since)
	f.filter.Until, untilErr = parseMoment("--until", f.until)
	if !f.filter.Until.IsZero() && f.filter.Until.Before(f.filter.Since) {
		untilErr = errors.New("--until is before --since")
	}
	if len(paths) == 0 && streams.interactive {
		usageErr = errors.New("name an audit log, or pipe one in")
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	options, err := f.options(sinceErr, untilErr, usageErr)
	if err != nil {
		return err
	}
	reader := auditlog.Reader{Lease: f.lease, Note: noteTo(streams.Err)}
	defer reader.Close()
	if err := reader.ReadPaths(paths, streams.In); err != nil {
		if _, users := errors.AsType[auditlog.InputError](err); users {
			return badInput(err)
		}
		return err
	}
	results, err := reader.Judge(ctx, options)
	if err != nil {
		return err
	}
	defer results.Close()
	_, trouble := f.save(results, options, target.Info{Name: "a recorded cluster"}, streams)
	if f.results.output == outputText {
		trouble = errors.Join(trouble, results.WriteText(streams.Out, report.TextOptions{Color: useColor(streams.Out)}))
	}
	if results.Summary.Broke > 0 {
		return exitWith(exitFailed, trouble)
	}
	return exitWith(exitOK, trouble)
}

func parseMoment(flag, value string) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(value); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, value); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is %q; it must be like 2026-01-31T22:00:00Z, 2026-01-31 or 12h", flag, value)
}
