package kind

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/evictcheck/evictcheck/internal/target"
	kindconfig "github.com/evictcheck/evictcheck/kind-config"
)

// Options configure a target. The zero value makes a new cluster with Kubernetes as the subject.
type Options struct {
	// Name is a cluster to reuse, or to create if there is none. The default is a new name.
	Name string
	// Keep leaves a cluster that this run created. One that it reused is never deleted.
	Keep bool

	// Config is the path of a kind cluster file. The default is the built-in one that suits the subject.
	Config string
	// Image replaces every node's image.
	Image string
	// FeatureGates is such as "A=true,B=false".
	FeatureGates string
	// Stretch multiplies how late the simulated kubelet may be.
	Stretch int

	// Subject stands in for taint eviction. It runs on this machine, as the cluster's administrator.
	Subject target.Evictor
	// Guard and ExtenderURL are as in envtest.Options. The URL must work from inside a node.
	Guard       http.Handler
	ExtenderURL string

	// LogDir is where ExportLogs makes its folder. The default is the system's temporary folder.
	LogDir string
	// Progress is told what kind is doing. It may be nil.
	Progress io.Writer
}

var clusterName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,39}$`)

// Validate reports all that is wrong with the options, and needs no engine.
func (o Options) Validate() error {
	_, err := o.clusterConfig()
	return err
}

func (o Options) clusterConfig() (*v1alpha4.Cluster, error) {
	var errs []error
	if o.Name != "" && !clusterName.MatchString(o.Name) {
		errs = append(errs, fmt.Errorf("--kind-cluster %q: use up to 40 lower-case letters, digits, dots and dashes", o.Name))
	}
	// The scheduler ignores a guard that it cannot reach, and the subject would get the blame.
	if u, err := url.Parse(o.ExtenderURL); err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
		errs = append(errs, fmt.Errorf("--extender-url %s: inside a kind node that is the node itself; use an address that nodes can reach", u.Redacted()))
	}
	config, err := o.readConfig()
	if err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	for i := range config.Nodes {
		config.Nodes[i].Image = cmp.Or(o.Image, config.Nodes[i].Image)
	}
	for gate := range strings.FieldsFuncSeq(o.FeatureGates, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(gate, "=")
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			errs = append(errs, fmt.Errorf("--feature-gates: %q is not like Name=true", gate))
		}
		if config.FeatureGates == nil {
			config.FeatureGates = map[string]bool{}
		}
		config.FeatureGates[strings.TrimSpace(name)] = on
	}
	return config, errors.Join(errs...)
}

func (o Options) readConfig() (*v1alpha4.Cluster, error) {
	path, read := o.Config, os.ReadFile
	if path == "" {
		if path, read = "reference.yaml", kindconfig.FS.ReadFile; o.Subject.BuiltIn() {
			path = "kubernetes.yaml"
		}
	}
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	var config v1alpha4.Cluster
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	count := func(test func(v1alpha4.Node) bool) int {
		return len(config.Nodes) - len(slices.DeleteFunc(slices.Clone(config.Nodes), test))
	}
	switch {
	case config.Kind != "Cluster" || config.APIVersion != "kind.x-k8s.io/v1alpha4":
		return nil, fmt.Errorf("%s: not a Cluster of kind.x-k8s.io/v1alpha4", path)
	case count(func(n v1alpha4.Node) bool { return n.Role != v1alpha4.WorkerRole }) != 1:
		return nil, fmt.Errorf("%s: the cluster needs exactly one control-plane node", path)
	case count(func(n v1alpha4.Node) bool { return n.Role == v1alpha4.WorkerRole && n.Labels[workerLabel] == "true" }) < minWorkers:
		return nil, fmt.Errorf(`%s: the cluster needs at least %d workers with the label %s: "true"`, path, minWorkers, workerLabel)
	}
	return &config, nil
}

func (o Options) guarded() bool { return o.Guard != nil || o.ExtenderURL != "" }

func (o Options) progress() io.Writer {
	if o.Progress == nil {
		return io.Discard
	}
	return o.Progress
}
