package assets

import (
	"bytes"
	"context"
	"debug/macho"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestConcurrentInstallsFetchOnce(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t, DefaultVersion)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			set, err := Resolve(t.Context(), Options{})
			if err == nil {
				_, err = releaseOf(t.Context(), set.Scheduler)
			}
			return err
		})
	}
	must(t, group.Wait())
	wantFiles(t, m.cache, programs...)
	if servers, etcds := m.served(apiServer), m.served(".tar.gz"); servers != 1 || etcds != 1 {
		t.Errorf("fetched the API server %d times and etcd %d times", servers, etcds)
	}
}

func TestReleasesShareEtcd(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t, "1.34.3", "1.29.4")
	for _, version := range []string{"1.34.3", "1.29.4"} {
		dir, err := Install(t.Context(), version, io.Discard)
		must(t, err)
		wantFiles(t, dir, programs...)
	}
	if n := m.served(".tar.gz"); n != 1 {
		t.Errorf("fetched etcd %d times", n)
	}
}

// stallAtScheduler calls interrupt halfway through the last Kubernetes download.
func stallAtScheduler(m *mirror, interrupt func()) {
	path := serverPath(DefaultVersion, scheduler)
	m.handle(path, func(w http.ResponseWriter, r *http.Request) {
		m.handle(path, nil)
		_, _ = io.WriteString(w, "#!/bin/sh\n")
		w.(http.Flusher).Flush()
		interrupt()
		<-r.Context().Done()
	})
}

func TestCancelledInstallLeavesNothing(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t, DefaultVersion)
	ctx, cancel := context.WithCancel(t.Context())
	stallAtScheduler(m, cancel)
	if _, err := Resolve(ctx, Options{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	wantFiles(t, m.cache)
}

func TestKilledInstallIsRedone(t *testing.T) {
	needsServerDownloads(t)
	const asChild = "EVICTCHECK_TEST_INSTALL"
	if os.Getenv(asChild) != "" {
		_, err := Resolve(t.Context(), Options{})
		t.Fatalf("not killed: %v", err)
	}
	m := newMirror(t, DefaultVersion)
	ctx, kill := context.WithCancel(t.Context())
	stallAtScheduler(m, kill)
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), asChild+"=1")
	if output, err := child.CombinedOutput(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("%v: %s", err, output)
	}
	if left, _ := filepath.Glob(filepath.Join(m.cache, "*", stagingPrefix+"*", apiServer)); len(left) != 1 {
		t.Fatalf("the child was not killed in mid-install: %q", left)
	}
	_, err := Resolve(t.Context(), Options{})
	must(t, err)
	wantFiles(t, m.cache, programs...)
}

func TestDamagedProgramsAreReplaced(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t, DefaultVersion)
	set, err := Resolve(t.Context(), Options{})
	must(t, err)
	self, err := os.ReadFile(os.Args[0])
	must(t, err)
	// Without a checksum, only a program's own headers tell.
	must(t, errors.Join(os.Remove(sumPath(set.APIServer)), os.Remove(sumPath(set.ControllerManager)),
		os.WriteFile(set.APIServer, self[:len(self)/4], 0o755), os.Truncate(set.Etcd, 0), os.Chmod(set.Scheduler, 0o644),
		os.WriteFile(set.ControllerManager, self, 0o755)))

	var progress strings.Builder
	_, err = Resolve(t.Context(), Options{Progress: &progress})
	must(t, err)
	for path, damaged := range map[string]bool{set.APIServer: true, set.Etcd: true, set.Scheduler: true, set.ControllerManager: false} {
		if strings.Contains(progress.String(), "Replacing "+path) != damaged || !usable(path) {
			t.Errorf("%s is usable: %t; the user was told:\n%s", path, usable(path), &progress)
		}
	}
	if servers, managers := m.served(apiServer), m.served(controllerManager); servers != 2 || managers != 1 {
		t.Errorf("fetched the API server %d times and the controller manager %d times", servers, managers)
	}
}

func TestAChangedByteIsNoticed(t *testing.T) {
	needsServerDownloads(t)
	m := newMirror(t, DefaultVersion)
	set, err := Resolve(t.Context(), Options{})
	must(t, err)
	changed := stub(scheduler, DefaultVersion)
	changed[len(changed)/2] ^= 1
	must(t, os.WriteFile(set.Scheduler, changed, 0o755))
	_, err = Resolve(t.Context(), Options{})
	if must(t, err); m.served(scheduler) != 2 || m.served(apiServer) != 1 {
		t.Errorf("requests: %q", m.requests)
	}
}

func TestAMacProgramThatIsCutShort(t *testing.T) {
	const length = 4096
	segment := macho.Segment64{Cmd: macho.LoadCmdSegment64, Filesz: length}
	segment.Len = uint32(binary.Size(segment))
	program := make([]byte, length)
	_, err := binary.Encode(program, binary.LittleEndian, struct {
		macho.FileHeader
		_ uint32
		macho.Segment64
	}{FileHeader: macho.FileHeader{Magic: macho.Magic64, Ncmd: 1, Cmdsz: segment.Len}, Segment64: segment})
	must(t, err)
	for size, want := range map[uint64]bool{2: true, 40: true, length - 1: true, length: false} {
		if cutShort(bytes.NewReader(program[:size]), size) != want {
			t.Errorf("with %d of %d bytes, want %t", size, length, want)
		}
	}
}

func TestUnwritableCache(t *testing.T) {
	newMirror(t, DefaultVersion)
	t.Setenv(cacheVariable, filepath.Join(folderOf(t, map[string]string{etcd: etcdVersion}), etcd, "below-a-file"))
	_, err := Resolve(t.Context(), Options{})
	wantError(t, err, false, "cannot write to the cache", cacheVariable)
}
