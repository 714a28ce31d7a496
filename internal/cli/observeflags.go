package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictcheck/evictcheck/internal/infra/version"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/observe"
	"github.com/evictcheck/evictcheck/internal/observe/rerun"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// observeFlags are those that why and watch share.
type observeFlags struct {
	waivers waiverFlags
	results resultFlags
	filter  observe.Filter
	slack   time.Duration
	qps     float64
	lease   string
}

func (f *observeFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.filter.Pod, "pod", "", "tell only of the pod `[NAMESPACE/]NAME`")
	flags.StringVar(&f.filter.Node, "node", "", "tell only of the pods on the node `NAME`")
	f.waivers.add(command)
	flags.DurationVar(&f.slack, "slack", 0,
		fmt.Sprintf("how late an eviction may be (default: %s, and no verdict on one under %s late unless the evictor's Lease shows that it was running)", judge.MaxSlack, observe.Patience))
	flags.StringVar(&f.lease, "lease", "kube-system/kube-controller-manager", "the `NAMESPACE/NAME` of the Lease that the evictor's leader holds")
	flags.Float64Var(&f.qps, "subject-qps", target.UsualRate, "the evictor may send `N` requests a second, so pods that are due together may wait their turn")
	addOutputFlag(command, &f.results.output)
	flags.StringVar(&f.results.dir, "report-dir", "", "write the report as JSON, JUnit and HTML into `DIR`")
}

// options checks the flags, and readies the folder for the report.
func (f *observeFlags) options(others ...error) (observe.Options, error) {
	waivers, err := f.waivers.waivers()
	problems := append(others, err)
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	namespace, name, _ := strings.Cut(f.lease, "/")
	refuse(len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0, "--lease %q is not like NAMESPACE/NAME", f.lease)
	refuse(f.slack < 0 || f.slack > time.Hour, "--slack is %s; it must be from 0s (the default) to 1h", f.slack)
	refuse(math.IsNaN(f.qps) || f.qps < 1 || f.qps > 1e6, "--subject-qps is %g; it must be from 1 to 1000000", f.qps)
	if err := errors.Join(badInput(errors.Join(problems...)), f.results.clear()); err != nil {
		return observe.Options{}, err
	}
	return observe.Options{Waivers: waivers, Slack: f.slack, Rate: f.qps, Filter: f.filter, Reference: rerun.Reference}, makeReportDir(f.results.dir)
}

// save makes the report, and writes it wherever it is wanted as a whole.
func (f *observeFlags) save(results *observe.Results, o observe.Options, info target.Info, streams Streams) (*report.Report, error) {
	const evictor = "the cluster's evictor"
	info.Components = target.Components{TaintEviction: evictor, DeviceEviction: evictor, Admission: target.Kubernetes, DaemonSet: target.Kubernetes, ShutdownGuard: target.Kubernetes}
	judged := results.Report(report.Run{Info: info, Profile: f.waivers.profile, Waivers: o.Waivers, Command: streams.commandLine, ToolVersion: version.String()})
	writeJSON := func(w io.Writer) error { return results.WriteJSON(w, judged) }
	if omission := results.Omission(); omission != "" && (f.results.dir != "" || o.Tell != nil) {
		noteTo(streams.Err)(omission)
	}
	var trouble error
	if dir := f.results.dir; dir != "" {
		streams.tidyOnInterrupt()
		trouble = errors.Join(judged.WriteDir(dir), report.WriteFile(filepath.Join(dir, report.JSONFile), writeJSON))
	}
	if f.results.output == outputJSON {
		trouble = errors.Join(trouble, writeJSON(streams.Out))
	}
	return judged, trouble
}

func noteTo(w io.Writer) func(string) {
	return func(note string) { fmt.Fprintln(w, "evictcheck: "+plain.Text(note)) }
}
