package assets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWholeFolderNeedsNoSource(t *testing.T) {
	m := newMirror(t)
	dir := folderOf(t, map[string]string{etcd: "3.4.16", apiServer: "1.34.3", controllerManager: "1.34.3", scheduler: "1.34.3"})
	t.Chdir(dir)
	set, err := Resolve(t.Context(), Options{Dir: "."})
	must(t, err)
	if want := (Set{"1.34.3", dir + "/etcd", dir + "/kube-apiserver", dir + "/kube-controller-manager", dir + "/kube-scheduler"}); set != want {
		t.Errorf("got %v, want %v", set, want)
	}
	wantFiles(t, m.cache)
}

func TestPartialFolderIsCompletedElsewhere(t *testing.T) {
	needsServerDownloads(t)
	for name, c := range map[string]struct {
		has          map[string]string
		option, want string
		installs     []string
	}{
		"setup-envtest": {has: map[string]string{etcd: "3.5.9", apiServer: "1.29.4"}, want: "1.29.4", installs: []string{controllerManager, scheduler}},
		"checkout":      {has: map[string]string{controllerManager: "1.38.0-alpha.1.52+0a1b2c-dirty"}, want: "1.38.0-alpha.1", installs: []string{apiServer, scheduler, etcd}},
		"plain build":   {has: map[string]string{scheduler: "0.0.0-master+$Format:%H$"}, option: "v1.29.4", want: "1.29.4", installs: []string{apiServer, controllerManager, etcd}},
		"only etcd":     {has: map[string]string{etcd: "3.6.4"}, want: DefaultVersion, installs: []string{apiServer, controllerManager, scheduler}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, c.want)
			dir := folderOf(t, c.has)
			t.Setenv(folderVariable, dir)
			set, err := Resolve(t.Context(), Options{Version: c.option})
			must(t, err)
			if set.Version != c.want {
				t.Errorf("version %s, want %s", set.Version, c.want)
			}
			var own []string
			for _, path := range []string{set.Etcd, set.APIServer, set.ControllerManager, set.Scheduler} {
				want := filepath.Join(m.cache, c.want+"-"+platform)
				if c.has[filepath.Base(path)] != "" {
					want, own = dir, append(own, filepath.Base(path))
				}
				if filepath.Dir(path) != want {
					t.Errorf("%s is not in %s", path, want)
				}
			}
			wantFiles(t, dir, own...)
			wantFiles(t, m.cache, c.installs...)
		})
	}
}

func TestNamedVersionOutranksTheEnvironment(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t, "1.34.3")
	t.Setenv(folderVariable, folderOf(t, map[string]string{apiServer: "1.29.4"}))
	var progress strings.Builder
	set, err := Resolve(t.Context(), Options{Version: "1.34.3", Progress: &progress})
	must(t, err)
	if !strings.HasPrefix(set.APIServer, m.cache) || !strings.Contains(progress.String(), "Ignoring KUBEBUILDER_ASSETS") {
		t.Errorf("got %v, and was told %q", set, &progress)
	}
}

func TestBadInput(t *testing.T) {
	m := newMirror(t)
	plain, dangling := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(plain, etcd), []byte("text"), 0o644))
	must(t, os.Symlink("gone", filepath.Join(dangling, apiServer)))
	for want, opts := range map[string]Options{
		`"1.34" is not a Kubernetes release`:      {Version: "1.34"},
		`"latest" is not a Kubernetes release`:    {Version: "latest"},
		`"../1.34.3" is not a Kubernetes release`: {Version: "../1.34.3"},
		"1.17.9 is too old":                       {Version: "1.17.9"},
		"1.16.0 is too old":                       {Dir: folderOf(t, map[string]string{apiServer: "1.16.0"})},
		"absent does not exist":                   {Dir: filepath.Join(plain, "absent")},
		"etcd is not a folder":                    {Dir: filepath.Join(plain, etcd)},
		"holds none of kube-apiserver":            {Dir: t.TempDir()},
		"etcd: not an executable file":            {Dir: plain},
		"kube-apiserver: not an executable file":  {Dir: dangling},
		"not a Kubernetes version":                {Dir: folderOf(t, map[string]string{apiServer: "?"})},
		"do not know their version":               {Dir: folderOf(t, map[string]string{apiServer: "0.0.0-master"})},
		"holds Kubernetes 1.29.4, not 1.34.3":     {Dir: folderOf(t, map[string]string{apiServer: "1.29.4"}), Version: "1.34.3"},
		"its neighbours are from 1.29.4":          {Dir: folderOf(t, map[string]string{apiServer: "1.29.4", scheduler: "1.34.3"})},
	} {
		_, err := Resolve(t.Context(), opts)
		wantError(t, err, true, want)
	}
	t.Setenv(sourcesVariable, "release,brew")
	_, err := Resolve(t.Context(), Options{})
	wantError(t, err, true, sourcesVariable, `"brew"`)
	if n := m.served(""); n > 0 {
		t.Errorf("bad input caused %d requests", n)
	}
}
