package kind

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/evictcheck/evictcheck/internal/infra/process"
)

// fakeEngines puts scripts in the place of every engine's client. Each notes its arguments, and then goes by those cases.
func fakeEngines(t *testing.T, cases map[engine]string) (calls func() string) {
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	for _, e := range engines {
		script := "#!/bin/sh\nexit 1\n"
		if own, answers := cases[e]; answers {
			script = "#!/bin/sh\necho \"" + string(e) + " $*\" >>" + log + "\ncase $* in\n" + own + "\n-v) echo Docker version 28;;\nesac\n"
		}
		must(t, os.WriteFile(filepath.Join(dir, string(e)), []byte(script), 0o755))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv(engineVariable, "")
	return func() string {
		text, _ := os.ReadFile(log)
		return string(text)
	}
}

func TestWhichEngineIsUsed(t *testing.T) {
	for want, cases := range map[engine]map[engine]string{
		docker:  {docker: "", podman: ""},
		podman:  {docker: "-v) echo podman version 5;;", podman: ""},
		"finch": {docker: "ps*) exit 1;;", "finch": ""},
	} {
		fakeEngines(t, cases)
		if got, err := findEngine(t.Context()); got != want {
			t.Errorf("got %q, want %s: %v", got, want, err)
		}
	}
}

func TestPodmansOwnImagesGetTheirPrefix(t *testing.T) {
	fakeEngines(t, map[engine]string{docker: "", podman: "*localhost/kindest*) exit 1;;"})
	got := []string{podman.localName(t.Context(), "mine:1"), podman.localName(t.Context(), "kindest/node"), docker.localName(t.Context(), "mine:1")}
	if strings.Join(got, " ") != "localhost/mine:1 kindest/node mine:1" {
		t.Errorf("got %q", got)
	}
}

func TestARefusalOfPrivilegesIsNamedBeforeAnyPull(t *testing.T) {
	calls := fakeEngines(t, map[engine]string{docker: "run*--privileged*) echo 'runc create failed: unable to apply caps: operation not permitted' >&2; exit 126;;"})
	_, err := Start(t.Context(), Options{})
	for _, want := range []string{"docker refuses those", "envtest", "unable to apply caps"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if made := calls(); strings.Contains(made, "kindest/node") || !strings.Contains(made, "docker rmi") {
		t.Errorf("the engine was asked:\n%s", made)
	}
	fakeEngines(t, map[engine]string{docker: `run*) echo 'exec: "/absent": no such file or directory' >&2; exit 127;;`})
	must(t, docker.tryPrivileges(t.Context(), "c"))
}

func TestLikelyCausesAreNamed(t *testing.T) {
	fakeEngines(t, map[engine]string{docker: "info*) echo 1;;", podman: "info*) echo v2;;"})
	for failure, want := range map[string]string{
		`failed to pull image "kindest/node:v1.34.9"`: "not every patch release",
		`failed to pull image "evictcheck-node:dbus"`: "make kind-image",
		"failed to init node with kubeadm":            "cgroup v1",
	} {
		if got := docker.diagnose(t.Context(), errors.New(failure)).Error(); !strings.Contains(got, failure) || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if causes := podman.oldCgroups(t.Context()); causes != nil {
		t.Errorf("on cgroup v2: %q", causes)
	}
	dir := t.TempDir() + "/"
	must(t, errors.Join(os.WriteFile(dir+"max_user_instances", []byte("128\n"), 0o600), os.WriteFile(dir+"max_user_watches", []byte("524288\n"), 0o600)))
	if causes := lowLimits(dir); len(causes) != 1 || !strings.Contains(causes[0], "fs.inotify.max_user_instances=512") {
		t.Errorf("got %q", causes)
	}
}

// slowNode is an engine that lists a node from when kind looks for its image; at that moment it runs onInspect.
// As one that is still making the node does, it answers two requests to remove it with success, and keeps it.
func slowNode(t *testing.T, onInspect string) (exists func() bool, calls func() string) {
	node := filepath.Join(t.TempDir(), "node")
	calls = fakeEngines(t, map[engine]string{docker: strings.ReplaceAll(`inspect*) touch NODE; `+onInspect+`;;
ps*cluster=doomed*) [ ! -e NODE ] || echo doomed-worker;;
rm*doomed-worker) echo >>NODE; [ $(wc -l <NODE) -lt 3 ] || rm NODE;;
info*) echo '{}';;`, "NODE", node)})
	return func() bool {
		_, err := os.Stat(node)
		return err == nil
	}, calls
}

func TestAHalfMadeClusterIsDeleted(t *testing.T) {
	exists, _ := slowNode(t, ":")
	supervisor, err := process.NewSupervisor()
	must(t, err)
	defer supervisor.Close()
	c := newCluster(docker, Options{Name: "doomed"}, "", supervisor)
	if err := c.open(t.Context(), &v1alpha4.Cluster{}); err == nil || !exists() {
		t.Fatalf("the cluster was not left half made: %v", err)
	}
	if must(t, c.close()); exists() {
		t.Error("its node remains")
	}
}

func TestAKilledRunsClusterIsDeleted(t *testing.T) {
	const asRun = "EVICTCHECK_TEST_KIND_RUN"
	if mode := os.Getenv(asRun); mode != "" {
		_, err := Start(t.Context(), Options{Name: "doomed", Keep: mode == "keep"})
		t.Fatal("it was not killed:", err)
	}
	for mode, stays := range map[string]bool{"delete": false, "keep": true} {
		temporary := t.TempDir()
		exists, calls := slowNode(t, "kill -KILL $PPID")
		run := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		run.Env = append(os.Environ(), asRun+"="+mode, "TMPDIR="+temporary)
		if output, _ := run.CombinedOutput(); run.ProcessState.Exited() {
			t.Fatalf("%s\n%s", output, calls())
		}
		if !stays {
			t.Setenv("TMPDIR", temporary)
			if _, err := Start(t.Context(), Options{Name: "doomed", Keep: true}); err == nil || !strings.Contains(err.Error(), "still deleting") {
				t.Errorf("a run that came during the deletion got %v", err)
			}
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			if folders, _ := filepath.Glob(filepath.Join(temporary, "evictcheck-[0-9]*")); len(folders) == 0 {
				break // The watchdog removes it last.
			}
		}
		if exists() != stays || strings.Contains(calls(), "docker rm -f -v doomed-worker") == stays {
			t.Errorf("told to %s, the node exists: %t; the engine was asked:\n%s", mode, exists(), calls())
		}
	}
}

func TestRemovalOutlastsASlowClientAndAnEngineThatFalters(t *testing.T) {
	node := filepath.Join(t.TempDir(), "node")
	calls := fakeEngines(t, map[engine]string{docker: strings.ReplaceAll(`run*) until [ $(cat NODE.looks | wc -l) -ge 3 ]; do sleep 0.1; done; touch NODE;;
ps*) [ ! -e NODE ] || echo late-worker; echo >>NODE.looks; [ $(wc -l <NODE.looks) -gt 1 ];;
rm*late-worker) rm NODE;;`, "NODE", node)})
	client := exec.CommandContext(t.Context(), "docker", "run", "--label", "io.x-k8s.kind.cluster=late", "image")
	must(t, client.Start())
	go client.Wait() //nolint:errcheck // The test's end kills it.
	said, err := exec.Command("sh", "-c", "sleep() { command sleep 0.1; }\n"+docker.removal("late")).CombinedOutput()
	if err != nil || !strings.Contains(calls(), "docker rm -f -v late-worker") {
		t.Errorf("%v: %s\nthe engine was asked:\n%s", err, said, calls())
	}
}
