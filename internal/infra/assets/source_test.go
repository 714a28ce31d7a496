package assets

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

func TestBadDownloadsAreRefused(t *testing.T) {
	needsServerDownloads(t)
	path := serverPath(DefaultVersion, scheduler)
	for want, spoil := range map[string]func(*mirror){
		"but the published one is": func(m *mirror) { m.files[path] = append(m.files[path], '#') },
		"has no SHA-256":           func(m *mirror) { m.files[path+".sha256"] = []byte("<html>") },
		"says that it is 1.20.1":   func(m *mirror) { m.publish(path, stub(scheduler, "1.20.1")) },
		"exec format error":        func(m *mirror) { m.publish(path, []byte("for another machine")) },
		"503 Service Unavailable": func(m *mirror) {
			m.handle(path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		},
		"unexpected EOF": func(m *mirror) {
			m.handle(path, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") })
		},
	} {
		t.Run(want, func(t *testing.T) {
			m := newMirror(t, DefaultVersion)
			spoil(m)
			_, err := Resolve(t.Context(), Options{})
			wantError(t, err, false, want)
			wantFiles(t, m.cache)
		})
	}
}

func TestPassingFaultsAreTriedAgain(t *testing.T) {
	needsServerDownloads(t)
	m, path := newMirror(t, DefaultVersion), serverPath(DefaultVersion, scheduler)
	m.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		switch m.served(scheduler) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			w.Header().Set("Content-Length", "100")
		default:
			_, _ = w.Write(m.files[path])
		}
	})
	_, err := Resolve(t.Context(), Options{})
	must(t, err)
	if _, err := Resolve(t.Context(), Options{Version: "1.99.0"}); err == nil || m.served(serverPath("1.99.0", apiServer)+".sha256") != 1 {
		t.Errorf("a release that does not exist gave %v after %q", err, m.requests)
	}
}

func TestUnknownReleaseIsBadInput(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t)
	t.Setenv(kubernetesMirrorVariable, strings.Replace(m.url, "//", "//user:secret@", 1))
	_, err := Resolve(t.Context(), Options{Version: "1.99.0"})
	wantError(t, err, true, "no source has Kubernetes 1.99.0")
	if strings.Contains(err.Error(), "secret") {
		t.Errorf("the mirror's password shows: %v", err)
	}
}

func TestSilentServerIsGivenUp(t *testing.T) {
	m := newMirror(t)
	m.handle("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := downloads{patience: 10 * time.Millisecond}.checksum(t.Context(), m.url+"/silent", etcd)
	wantError(t, err, false, "nothing received for 10ms")
}

func TestMacDownloadsOnlyEtcd(t *testing.T) {
	m := newMirror(t)
	mac := downloads{kubernetes: m.url, etcd: m.url + "/etcd", os: "darwin", arch: runtime.GOARCH, patience: time.Minute}
	o := order{names: []string{apiServer}, dir: t.TempDir(), progress: io.Discard}
	wantError(t, mac.fetch(t.Context(), o), false, "Linux only")
	o.names = []string{etcd}
	must(t, mac.fetch(t.Context(), o))
	_, err := etcdVersionOf(t.Context(), filepath.Join(o.dir, etcd))
	must(t, err)
}

// stubMicromamba has Kubernetes 1.29.4 and 1.34.3, and etcd 3.4.16.
func stubMicromamba(t *testing.T) {
	dir := t.TempDir()
	script := `#!/bin/sh
[ "$1" = create ] || exit 0
prefix=$4; for spec; do :; done
case $spec in
`
	for _, v := range []string{"1.29.4", "1.34.3"} {
		script += fmt.Sprintf("kubernetes-server==%s) from=%s;;\n", v, folderOf(t, map[string]string{apiServer: v, controllerManager: v, scheduler: v}))
	}
	script += "etcd) from=" + folderOf(t, map[string]string{etcd: "3.4.16"}) + `;;
*) echo "$spec does not exist" >&2; exit 1;;
esac
mkdir -p "$prefix" && ln -s "$from" "$prefix/bin"
`
	must(t, os.WriteFile(filepath.Join(dir, "micromamba"), []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestSourcesAreTriedInOrder(t *testing.T) {
	needsServerDownloads(t)
	for _, c := range []struct {
		sources, version       string
		servers, etcdDownloads int
		told                   string
	}{
		{"conda,release", "1.29.4", 0, 0, "Installing etcd (conda)"},
		{"conda, release", "1.34.3", 0, 1, "3.4.16 is too old for Kubernetes 1.34.3"},
		{"conda,release", "1.37.2", 1, 1, "conda-forge has no kubernetes-server==1.37.2"},
		{"release,conda", "1.29.4", 1, 1, "downloading kube-apiserver"},
		{"release,conda", "1.34.3", 0, 1, "404 Not Found"},
	} {
		t.Run(c.sources+" "+c.version, func(t *testing.T) {
			m := newMirror(t, "1.29.4", "1.37.2")
			stubMicromamba(t)
			t.Setenv(sourcesVariable, c.sources)
			var progress strings.Builder
			_, err := Resolve(t.Context(), Options{Version: c.version, Progress: &progress})
			must(t, err)
			if m.served(apiServer) != c.servers || m.served(".tar.gz") != c.etcdDownloads || !strings.Contains(progress.String(), c.told) {
				t.Errorf("requests %q, progress:\n%s", m.requests, &progress)
			}
			wantFiles(t, m.cache, programs...)
		})
	}
}

func TestEveryFailureIsListed(t *testing.T) {
	newMirror(t)
	t.Setenv("PATH", t.TempDir())
	t.Setenv(sourcesVariable, "conda,source")
	_, err := Resolve(t.Context(), Options{})
	wantError(t, err, false, "conda: micromamba is not on PATH", "source: go is not on PATH", "--assets")
}

func (m *mirror) publishModule(t *testing.T, module, version string, files map[string]string) {
	var archive strings.Builder
	zipper := zip.NewWriter(&archive)
	for name, content := range files {
		member, err := zipper.Create(module + "@" + version + "/" + name)
		must(t, err)
		_, err = io.WriteString(member, content)
		must(t, err)
	}
	must(t, zipper.Close())
	stem := "/go/" + module + "/@v/" + version
	m.files[stem+".zip"], m.files[stem+".mod"] = []byte(archive.String()), []byte(files["go.mod"])
	m.files[stem+".info"] = fmt.Appendf(nil, `{"Version": %q}`, version)
}

// The real go command builds a miniature of Kubernetes' modules from a loopback proxy.
func TestBuildFromModules(t *testing.T) {
	m := newMirror(t)
	m.publishModule(t, "k8s.io/component-base", "v0.34.3", map[string]string{
		"go.mod":             "module k8s.io/component-base\n",
		"version/version.go": "package version\nvar gitVersion = `v0.0.0`\nfunc Get() string { return gitVersion }\n",
	})
	m.publishModule(t, kubernetesModule, "v1.34.3", map[string]string{
		"go.mod": "module k8s.io/kubernetes\ngo 1.24.0\nrequire k8s.io/component-base v0.0.0\n" +
			"replace k8s.io/component-base => ./staging/src/k8s.io/component-base\n",
		"cmd/kube-scheduler/main.go": "package main\nimport (\"os\"; \"k8s.io/component-base/version\")\n" +
			"func main() { os.Stdout.WriteString(`Kubernetes ` + version.Get()) }\n",
	})
	for name, value := range map[string]string{
		sourcesVariable: "source", "GOPROXY": m.url + "/go", "GOSUMDB": "off", "GONOPROXY": "none",
		"GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw -mod=vendor", "GOOS": "windows",
	} {
		t.Setenv(name, value)
	}
	set, err := Resolve(t.Context(), Options{Dir: folderOf(t, map[string]string{etcd: "3.6.4", apiServer: "1.34.3", controllerManager: "1.34.3"})})
	must(t, err)
	r, err := releaseOf(t.Context(), set.Scheduler)
	if err != nil || r.String() != "1.34.3" {
		t.Errorf("built %s: %v", r, err)
	}
	wantFiles(t, m.cache, scheduler)

	_, err = Resolve(t.Context(), Options{Version: "1.99.0"})
	if _, ok := errors.AsType[*InputError](err); !ok {
		t.Errorf("a release that the proxy lacks gave %v", err)
	}
}

func TestWhichEtcdSuits(t *testing.T) {
	for etcd, want := range map[string][2]bool{
		"3.3.15": {false, false}, "3.4.16": {true, false}, "3.4.31": {true, true},
		"3.5.12": {true, false}, "3.5.13": {true, true}, etcdVersion: {true, true},
	} {
		v := version.MustParseGeneric(etcd)
		if got := [2]bool{release{minor: 30}.suits(v), release{minor: 31}.suits(v)}; got != want {
			t.Errorf("etcd %s suits 1.30 and 1.31: %v, want %v", etcd, got, want)
		}
	}
}
