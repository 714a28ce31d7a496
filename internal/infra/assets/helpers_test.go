package assets

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// stub is a program that answers --version as the real one does.
func stub(name, version string) []byte {
	if name == etcd {
		return fmt.Appendf(nil, "#!/bin/sh\necho 'etcd Version: %s'\n", version)
	}
	return fmt.Appendf(nil, "#!/bin/sh\necho 'Kubernetes v%s'\n", version)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderOf makes a folder of stubs from versions by name.
func folderOf(t *testing.T, versions map[string]string) string {
	dir := t.TempDir()
	for name, version := range versions {
		must(t, os.WriteFile(filepath.Join(dir, name), stub(name, version), 0o755))
	}
	return dir
}

// mirror serves release downloads on loopback.
type mirror struct {
	url, cache string

	mu       sync.Mutex
	files    map[string][]byte
	handlers map[string]http.HandlerFunc
	requests []string
}

// newMirror also gives the test an empty cache, with the mirror as its only source.
func newMirror(t *testing.T, versions ...string) *mirror {
	m := &mirror{cache: t.TempDir(), files: map[string][]byte{}, handlers: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	for _, version := range versions {
		for _, name := range []string{apiServer, controllerManager, scheduler} {
			m.publish(serverPath(version, name), stub(name, version))
		}
	}
	m.publishEtcd(t)
	retryPause = 0
	t.Setenv(cacheVariable, m.cache)
	t.Setenv(folderVariable, "")
	t.Setenv(sourcesVariable, "release")
	t.Setenv(kubernetesMirrorVariable, m.url+"/k8s/")
	t.Setenv(etcdMirrorVariable, m.url+"/etcd")
	return m
}

func needsServerDownloads(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the official server downloads are for Linux only")
	}
}

func serverPath(version, name string) string {
	return "/k8s/v" + version + "/bin/linux/" + runtime.GOARCH + "/" + name
}

func (m *mirror) publish(path string, content []byte) {
	m.files[path] = content
	m.files[path+".sha256"] = fmt.Appendf(nil, "%x", sha256.Sum256(content))
}

func (m *mirror) publishEtcd(t *testing.T) {
	program := stub(etcd, etcdVersion)
	linux, darwin := "etcd-v"+etcdVersion+"-linux-"+runtime.GOARCH, "etcd-v"+etcdVersion+"-darwin-"+runtime.GOARCH

	var tarball, zipped bytes.Buffer
	compressed := gzip.NewWriter(&tarball)
	members := tar.NewWriter(compressed)
	must(t, members.WriteHeader(&tar.Header{Name: linux + "/etcdctl"}))
	must(t, members.WriteHeader(&tar.Header{Name: linux + "/etcd", Size: int64(len(program))}))
	_, err := members.Write(program)
	must(t, errors.Join(err, members.Close(), compressed.Close()))

	zipper := zip.NewWriter(&zipped)
	member, err := zipper.Create(darwin + "/etcd")
	must(t, err)
	_, err = member.Write(program)
	must(t, errors.Join(err, zipper.Close()))

	dir := "/etcd/v" + etcdVersion + "/"
	m.files[dir+linux+".tar.gz"], m.files[dir+darwin+".zip"] = tarball.Bytes(), zipped.Bytes()
	m.files[dir+"SHA256SUMS"] = fmt.Appendf(nil, "%x  %s.zip\n%x  %s.tar.gz\n",
		sha256.Sum256(zipped.Bytes()), darwin, sha256.Sum256(tarball.Bytes()), linux)
}

func (m *mirror) handle(path string, handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handlers[path] = handler
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	m.requests = append(m.requests, r.URL.Path)
	handler, content := m.handlers[r.URL.Path], m.files[r.URL.Path]
	m.mu.Unlock()
	switch {
	case handler != nil:
		handler(w, r)
	case content == nil:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(content)
	}
}

// served counts the requests whose path ends that way.
func (m *mirror) served(suffix string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(m.requests), func(path string) bool { return !strings.HasSuffix(path, suffix) }))
}

// wantFiles checks the names of all files below dir, other than locks and checksums.
func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	must(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(entry.Name(), ".lock") && !strings.HasSuffix(entry.Name(), ".crc32") {
			got = append(got, entry.Name())
		}
		return err
	}))
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func wantError(t *testing.T, err error, input bool, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	if _, got := errors.AsType[*InputError](err); got != input {
		t.Errorf("bad input is %t, want %t: %v", got, input, err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}
