package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// writePlan prints the outcome of --dry-run.
func writePlan(out io.Writer, plan *cluster.Plan, format string) error {
	if format == outputJSON {
		return plain.WriteJSON(out, plan)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "On %s, a run would create a namespace for each of these scenarios:\n\n", plain.Text(plan.Cluster))
	fmt.Fprintln(table, "  SCENARIO\tNODES\tPODS\tDEPLOYMENTS\tDAEMONSETS")
	var skipped strings.Builder
	for _, s := range plan.Scenarios {
		if s.Skipped != "" {
			fmt.Fprintf(&skipped, "  %s: %s\n", s.Name, plain.Text(s.Skipped))
		} else {
			fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\n", s.Name, s.Nodes, s.Pods, s.Deployments, s.DaemonSets)
		}
	}
	fmt.Fprintln(table, "\nIt would also create:")
	fmt.Fprintln(table, "  two more namespaces with a Node each, for its checks and its canary pods")
	fmt.Fprintln(table, "  a Lease in kube-node-lease for each Node, and one for the run")
	if plan.AdmissionPolicy {
		fmt.Fprintln(table, "  a ValidatingAdmissionPolicy and its binding, which apply to its own namespaces only")
	}
	if plan.Fence {
		fmt.Fprintln(table, "  a ValidatingAdmissionPolicy and its binding, which keep others' pods from being bound to its Nodes")
	}
	fmt.Fprintf(table, "\nAt most %d Nodes would exist at once, simulated, with the taint %s and labels like:\n  %s\n",
		plan.MaxNodes, plan.NodeTaint, strings.ReplaceAll(labels.FormatLabels(plan.NodeLabels), ",", "\n  "))
	if len(plan.Followers) == 0 {
		fmt.Fprintln(table, "\nNo DaemonSet would follow onto them.")
	} else {
		fmt.Fprintf(table, "\nThese DaemonSets would make a pod for each, which never runs:\n  %s\n", strings.Join(plan.Followers, "\n  "))
	}
	if plan.Restarts {
		fmt.Fprintln(table, "\nIt would run --stop-cmd and --start-cmd.")
	}
	if skipped.Len() > 0 {
		fmt.Fprintf(table, "\nIt would skip:\n%s", &skipped)
	}
	for _, h := range plan.Hazards {
		heading := "It would refuse to run without"
		if h.Accepted {
			heading = "It would run because of"
		}
		fmt.Fprintf(table, "\n%s --accept %s:\n  %s\n", heading, h.ID, plain.Text(h.Harm))
	}
	fmt.Fprintln(table, "\nNothing was written. Whether admission accepts its pods, and whether unready Nodes survive, shows only in a run.")
	return table.Flush()
}
