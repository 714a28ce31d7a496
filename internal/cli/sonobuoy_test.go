package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// The plugin's own command line must get as far as looking for its cluster, and hand over what went wrong.
func TestSonobuoyPluginDefinition(t *testing.T) {
	data, err := os.ReadFile("../../sonobuoy/plugin.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var plugin struct{ Spec corev1.Container }
	if err := yaml.Unmarshal(data, &plugin); err != nil {
		t.Fatal(err)
	}
	args := slices.Concat(plugin.Spec.Command[1:], plugin.Spec.Args)
	unset := slices.Clone(args)
	for i := range args {
		for _, variable := range plugin.Spec.Env {
			args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", variable.Value)
		}
	}
	dir := t.TempDir()
	t.Setenv("SONOBUOY_RESULTS_DIR", dir)
	t.Setenv("SONOBUOY_PROGRESS_PORT", "")

	for _, args := range [][]string{args, unset} {
		var out strings.Builder
		status := execute(t.Context(), append(args, "--kubeconfig", filepath.Join(dir, "absent")), Streams{Out: &out, Err: &out})
		if status == exitOK || !strings.Contains(out.String(), "absent") || strings.Contains(out.String(), "--") {
			t.Errorf("%q: exit %d:\n%s", args, status, &out)
		}
	}
	if done, err := os.ReadFile(filepath.Join(dir, "done")); err != nil || string(done) != filepath.Join(dir, "evictcheck.tar.gz") {
		t.Errorf("done holds %q: %v", done, err)
	}
}

func TestSonobuoyHearsOfABadFlag(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SONOBUOY_RESULTS_DIR", dir)
	t.Setenv("SONOBUOY_PROGRESS_PORT", "")
	status, _, diagnostics := call(t, "", "sonobuoy", "--profile=lax")
	if _, err := os.Stat(filepath.Join(dir, "done")); err != nil || status != exitBadInput {
		t.Errorf("exit %d, %v: %s", status, err, diagnostics)
	}
}
