package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/infra/sandbox"
	"github.com/evictcheck/evictcheck/internal/target/cluster"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
)

const root = "../../../"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// bench is a control plane, and the tag of the images.
type bench struct {
	*envtest.Target
	tag string
}

// TestImages has the plugin judge the controller, which is the cluster's only evictor.
func TestImages(t *testing.T) {
	if os.Getenv("EVICTCHECK_TEST_IMAGES") == "" {
		t.Skip("needs Docker; make test-images runs it")
	}
	b := bench{tag: "test-" + sandbox.NewRunID()}
	t.Cleanup(func() {
		_ = exec.Command("docker", "rmi", "evictcheck-controller:"+b.tag, "evictcheck-sonobuoy:"+b.tag).Run()
	})
	if output, err := exec.Command(root+"hack/images.sh", b.tag).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	binaries, err := assets.Resolve(t.Context(), assets.Options{Version: os.Getenv("K8S_VERSION")})
	must(t, err)
	options := envtest.Options{Assets: binaries, Stock: true}
	options.Subject.Name, options.Subject.Run = "nobody", func(ctx context.Context, _ *rest.Config) error {
		<-ctx.Done()
		return nil
	}
	b.Target, err = envtest.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close(context.Background())) })
	b.apply(t, read(t, root+"reference/deploy/rbac.yaml"))
	b.apply(t, cluster.RBAC)

	var set appsv1.DaemonSet
	must(t, yaml.Unmarshal([]byte(read(t, root+"reference/deploy/daemonset.yaml")), &set))
	container := set.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, "--guard-address=127.0.0.1:0", "--status-address=127.0.0.1:0")
	controller := b.run(t, "evictcheck-controller", set.Namespace, set.Spec.Template.Spec.ServiceAccountName, container)

	var plugin struct{ Spec corev1.Container }
	must(t, yaml.Unmarshal([]byte(read(t, root+"sonobuoy/plugin.yaml")), &plugin))
	results := t.TempDir()
	must(t, os.Chmod(results, 0o777))
	// Kubernetes' own evictor would fail this scenario.
	plugin.Spec.Args = append(plugin.Spec.Args, "--profile=strict", "huge-toleration-seconds")
	judge := b.run(t, "evictcheck-sonobuoy", "evictcheck", "evictcheck", plugin.Spec, "--volume="+results+":/results", "--env=SONOBUOY_RESULTS_DIR=/results")

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	status, err := exec.CommandContext(ctx, "docker", "wait", judge).Output()
	if err != nil || string(status) != "0\n" || !strings.Contains(logsOf(judge), "1 pass") {
		t.Fatalf("the plugin ended with %q, %v:\n%s\nThe controller wrote:\n%s", status, err, logsOf(judge), logsOf(controller))
	}
	if done := read(t, filepath.Join(results, "done")); done != "/results/evictcheck.tar.gz" {
		t.Errorf("done holds %q", done)
	}
}

func logsOf(container string) string {
	logs, _ := exec.Command("docker", "logs", container).CombinedOutput()
	return string(logs)
}

func (b bench) apply(t *testing.T, manifests string) {
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err = dynamic.NewForConfigOrDie(b.Config()).Resource(resource).Namespace(object.GetNamespace()).Create(t.Context(), &object, metav1.CreateOptions{})
		must(t, err)
	}
}

// run does a kubelet's part, on the host's network so that loopback reaches the API server. It returns the container's name.
func (b bench) run(t *testing.T, image, namespace, account string, c corev1.Container, flags ...string) string {
	token, err := b.Client().CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	secrets := t.TempDir()
	must(t, os.Chmod(secrets, 0o755))
	for name, text := range map[string]string{"token": token.Status.Token, "ca.crt": string(b.Config().CAData), "namespace": namespace} {
		must(t, errors.Join(os.WriteFile(filepath.Join(secrets, name), []byte(text), 0o644), os.Chmod(filepath.Join(secrets, name), 0o644)))
	}
	server, err := url.Parse(b.Config().Host)
	must(t, err)
	host, port, err := net.SplitHostPort(server.Host)
	must(t, err)

	name := image + "-" + b.tag
	flags = append(flags, "--detach", "--name="+name, "--network=host", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
		"--volume="+secrets+":/var/run/secrets/kubernetes.io/serviceaccount:ro", "--env=KUBERNETES_SERVICE_HOST="+host, "--env=KUBERNETES_SERVICE_PORT="+port)
	for _, mount := range c.VolumeMounts {
		flags = append(flags, "--tmpfs="+mount.MountPath+":mode=1777")
	}
	for _, variable := range c.Env {
		flags = append(flags, fmt.Sprintf("--env=%s=%s", variable.Name, variable.Value))
		for i := range c.Args {
			c.Args[i] = strings.ReplaceAll(c.Args[i], "$("+variable.Name+")", variable.Value)
		}
	}
	if len(c.Command) > 0 {
		flags, c.Args = append(flags, "--entrypoint="+c.Command[0]), slices.Concat(c.Command[1:], c.Args)
	}
	t.Cleanup(func() { _ = exec.Command("docker", "rm", "--force", name).Run() }) // It may never have been made.
	if output, err := exec.Command("docker", slices.Concat([]string{"run"}, flags, []string{image + ":" + b.tag}, c.Args)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return name
}
