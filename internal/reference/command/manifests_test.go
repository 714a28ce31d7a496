package command

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func documents(t *testing.T, files ...string) (all [][]byte) {
	t.Helper()
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join("../../../reference/deploy", file))
		if err != nil {
			t.Fatal(err)
		}
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			all = append(all, []byte(document))
		}
	}
	return all
}

func decode[T any](t *testing.T, document []byte) (object T) {
	t.Helper()
	if err := yaml.Unmarshal(document, &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestOnlyTheDryRunsManifestIsADryRun(t *testing.T) {
	for file, want := range map[string]string{"daemonset.yaml": "false", "dry-run/deployment.yaml": "true"} {
		args := decode[appsv1.Deployment](t, documents(t, file)[0]).Spec.Template.Spec.Containers[0].Args
		command := New(io.Discard, nil)
		if err := command.ParseFlags(args[1:]); err != nil || command.Flag("dry-run").Value.String() != want {
			t.Errorf("%s has the arguments %q (%v); want --dry-run=%s", file, args, err, want)
		}
	}
}

// Without a Lease, a taint with a false timeAdded that came during an outage would evict at once.
func TestDeployedControllerTakesALease(t *testing.T) {
	if args := decode[appsv1.DaemonSet](t, documents(t, "daemonset.yaml")[0]).Spec.Template.Spec.Containers[0].Args; !slices.Contains(args, "--leader-elect") {
		t.Errorf("daemonset.yaml has the arguments %q; want --leader-elect", args)
	}
}

func TestDryRunCanOnlyReadAndReplacesNothing(t *testing.T) {
	var live []string
	for _, document := range documents(t, "rbac.yaml", "rbac-devices.yaml", "daemonset.yaml") {
		live = append(live, decode[metav1.PartialObjectMetadata](t, document).Name)
	}
	var verbs []string
	for _, document := range documents(t, "dry-run/rbac.yaml", "dry-run/deployment.yaml") {
		names := []string{
			decode[metav1.PartialObjectMetadata](t, document).Name, decode[rbacv1.ClusterRoleBinding](t, document).RoleRef.Name,
			decode[appsv1.Deployment](t, document).Spec.Template.Spec.ServiceAccountName,
		}
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(live, name) }) {
			t.Errorf("one of %q is the controller's", names)
		}
		for _, rule := range decode[rbacv1.ClusterRole](t, document).Rules {
			verbs = append(verbs, rule.Verbs...)
		}
	}
	if slices.Sort(verbs); !slices.Equal(slices.Compact(verbs), []string{"list", "watch"}) {
		t.Errorf("a dry run may %q", verbs)
	}
}
