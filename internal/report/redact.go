package report

import (
	"slices"

	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/text/redact"
)

// A report is never given a kubeconfig. Credentials could reach it only through
// the command line, the cluster's address, the subject's log, and errors that quote those.

func secretsOf(run Run) redact.Redactor {
	c := run.Info.Components
	return redact.New(append(slices.Clone(run.Command), c.TaintEviction, c.NodeLifecycle, c.DaemonSet, c.ShutdownGuard, c.DeviceEviction)...)
}

func redactComponents(secrets redact.Redactor, c target.Components) target.Components {
	for _, name := range []*string{&c.TaintEviction, &c.NodeLifecycle, &c.DaemonSet, &c.Admission, &c.ShutdownGuard, &c.DeviceEviction} {
		*name = secrets.Command(*name)
	}
	return c
}

// redactHistory cleans the parts of a history that can quote an error.
func redactHistory(secrets redact.Redactor, h *judge.History) *judge.History {
	if h == nil {
		return nil
	}
	safe := *h
	safe.Doubts, safe.Gaps, safe.Steps = slices.Clone(h.Doubts), slices.Clone(h.Gaps), slices.Clone(h.Steps)
	for _, texts := range [][]string{safe.Doubts, safe.Gaps} {
		for i, text := range texts {
			texts[i] = secrets.Text(text)
		}
	}
	for i, step := range safe.Steps {
		safe.Steps[i].Idle = secrets.Text(step.Idle)
	}
	return &safe
}
