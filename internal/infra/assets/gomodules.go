package assets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"
)

const (
	kubernetesModule = "k8s.io/kubernetes"
	etcdModule       = "go.etcd.io/etcd/server/v3"
)

// unknownRevision matches what the go command says of a tag that does not exist.
var unknownRevision = regexp.MustCompile(`unknown revision|404 Not Found|410 Gone`)

// goModules builds from the Go modules. The go command verifies their checksums.
type goModules struct{}

func (goModules) String() string { return "source" }

func (goModules) fetch(ctx context.Context, o order) error {
	goPath, err := exec.LookPath("go")
	if err != nil {
		return errors.New("go is not on PATH")
	}
	goCommand := func(args ...string) (string, error) {
		// No -trimpath and no cgo: the build cache is then shared with the user's other static builds.
		env := []string{"CGO_ENABLED=0", "GOWORK=off", "GO111MODULE=on", "GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH, "GOTMPDIR=" + o.dir}
		return command{path: goPath, args: args, dir: o.dir, env: env}.output(ctx)
	}

	host, takes := o.release, "about ten minutes"
	if o.isEtcd() {
		takes = "a minute or two"
		if host, err = parseRelease(DefaultVersion); err != nil {
			return err
		}
	}
	if err := writeBuildModule(o, host, goCommand); err != nil {
		return err
	}

	fmt.Fprintf(o.progress, "  building %s: %s on two cores, once\n", strings.Join(o.names, ", "), takes)
	defer remind(o.progress, "building")()
	args := []string{"build", "-mod=mod", "-buildvcs=false"}
	if o.isEtcd() {
		args = append(args, "-ldflags=-s -w", "-o", etcd, etcdModule)
	} else {
		args = append(args, "-ldflags=-s -w"+versionFlags(o.release), "-o", "./")
		for _, name := range o.names {
			args = append(args, kubernetesModule+"/cmd/"+name)
		}
	}
	_, err = goCommand(args...)
	return err
}

// writeBuildModule writes a go.mod under which that release's packages build.
func writeBuildModule(o order, r release, goCommand func(...string) (string, error)) error {
	// An empty module first, so that the go command does not find another one further up.
	path := filepath.Join(o.dir, "go.mod")
	if err := os.WriteFile(path, []byte("module build\n"), 0o644); err != nil {
		return err
	}
	listed, err := goCommand("list", "-mod=mod", "-m", "-json", kubernetesModule+"@v"+r.String())
	if err != nil {
		if !o.isEtcd() && unknownRevision.MatchString(err.Error()) {
			return fmt.Errorf("%w: %w", errNoSuchRelease, err)
		}
		return err
	}
	var module struct{ GoMod string }
	if err := json.Unmarshal([]byte(listed), &module); err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	upstream, err := os.ReadFile(module.GoMod)
	if err != nil {
		return err
	}
	text, err := buildModule(upstream, r)
	if err != nil {
		return err
	}
	if o.isEtcd() {
		text += fmt.Sprintf("require %s v%s\n", etcdModule, etcdVersion)
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// buildModule restates Kubernetes' replace directives, which hold only in a main
// module. Those that point into its staging folder become the published v0 tags.
func buildModule(upstream []byte, r release) (string, error) {
	file, err := modfile.Parse(kubernetesModule+"/go.mod", upstream, nil)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString("module build\n")
	if file.Go != nil {
		fmt.Fprintf(&text, "go %s\n", file.Go.Version)
	}
	for _, setting := range file.Godebug {
		fmt.Fprintf(&text, "godebug %s=%s\n", setting.Key, setting.Value)
	}
	fmt.Fprintf(&text, "require %s v%s\n", kubernetesModule, r)
	for _, replace := range file.Replace {
		path, version := replace.New.Path, replace.New.Version
		if version == "" {
			path, version = replace.Old.Path, "v0"+strings.TrimPrefix(r.String(), "1")
		}
		fmt.Fprintf(&text, "replace %s => %s %s\n", replace.Old.Path, path, version)
	}
	return text.String(), nil
}

// versionFlags stamps the version in, as Kubernetes' own build does.
func versionFlags(r release) string {
	var flags strings.Builder
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		fmt.Fprintf(&flags, " -X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]d", pkg, r, r.minor)
	}
	return flags.String()
}
