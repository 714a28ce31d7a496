package envtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictcheck/evictcheck/internal/target"
)

// running finds the live processes whose command line mentions text, and their programs' names.
func running(text string) map[int]string {
	found := map[int]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), text) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			program, _, _ := strings.Cut(string(line), "\x00")
			found[pid] = filepath.Base(program)
		}
	}
	return found
}

// listening lists a process's listening TCP addresses, in the kernel's hexadecimal.
func listening(pid int) []string {
	var sockets, addresses []string
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		link, _ := os.Readlink(descriptor)
		sockets = append(sockets, link)
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			const local, state, inode, listen = 1, 3, 9, "0A"
			if f := strings.Fields(line); f[state] == listen && slices.Contains(sockets, "socket:["+f[inode]+"]") {
				addresses = append(addresses, f[local])
			}
		}
	}
	return addresses
}

// TestTwoRunsAtOnce kills one harness, and then a component of the other.
func TestTwoRunsAtOnce(t *testing.T) {
	if os.Getenv("VICTIM") != "" {
		start(t, Options{Subject: target.Evictor{Command: `sh -c 'sleep 600; :' "$KUBECONFIG" & wait`}})
		fmt.Println("started")
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	binaries(t)
	temp := t.TempDir()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "TMPDIR="+temp, "VICTIM=1")
	in, err := victim.StdinPipe()
	check(t, err)
	defer in.Close()
	out, err := victim.StdoutPipe()
	check(t, err)
	var noise strings.Builder
	victim.Stderr = &noise
	check(t, victim.Start())
	// This must not steer the target to some other cluster.
	t.Setenv("USE_EXISTING_CLUSTER", "true")
	survivor := start(t, Options{Guard: &blocklist{}})
	output := bufio.NewReader(out)
	if line, _ := output.ReadString('\n'); line != "started\n" {
		rest, _ := io.ReadAll(output)
		t.Fatalf("the other run did not start: %s%s", line, rest)
	}

	t.Run("everything listens on loopback", func(t *testing.T) {
		addresses := listening(os.Getpid())
		for pid := range running(survivor.supervisor.Dir()) {
			addresses = append(addresses, listening(pid)...)
		}
		if len(addresses) < 4 {
			t.Errorf("want etcd's two ports, the API server's and the guard's, got %v", addresses)
		}
		for _, address := range addresses {
			if !strings.HasPrefix(address, "0100007F:") {
				t.Errorf("something listens on %s", address)
			}
		}
	})

	t.Run("SIGKILL leaves nothing", func(t *testing.T) {
		eventually(t, "four servers, the watchdog and the subject's child run", func() bool { return len(running(temp)) >= 6 })
		check(t, victim.Process.Kill())
		_ = victim.Wait()
		eventually(t, "its processes and its folder are gone", func() bool {
			left, _ := os.ReadDir(temp)
			return len(left) == 0 && len(running(temp)) == 0
		})
		if noise.Len() > 0 {
			t.Errorf("the run logged: %s", &noise)
		}
		open(t, survivor, 1).runPod("web")
	})

	t.Run("a component's death is reported everywhere", func(t *testing.T) {
		sandbox, err := survivor.Open(t.Context(), 1)
		check(t, err)
		for pid, program := range running(survivor.supervisor.Dir()) {
			if program == "kube-apiserver" {
				check(t, syscall.Kill(pid, syscall.SIGKILL))
			}
		}
		eventually(t, "the target fails", func() bool { return survivor.Err() != nil })
		const want = "kube-apiserver ended; its log ends:"
		wantError(t, survivor.Err(), want)
		_, err = survivor.Open(t.Context(), 1)
		wantError(t, err, want)
		_, err = survivor.Client().CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		wantError(t, err, want)
		if doubts := sandbox.Doubts(); len(doubts) == 0 || !strings.Contains(doubts[0], want) {
			t.Errorf("the doubts are %q", doubts)
		}
	})

	check(t, survivor.Close(t.Context()))
	if left := running(survivor.supervisor.Dir()); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}
