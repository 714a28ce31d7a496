package reporttest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Chromium opens a page, offline, and returns what the browser prints.
func Chromium(t *testing.T, page string, arguments ...string) string {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not on PATH")
	} else if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// The sandbox does not start as root or in most containers. No name resolves, so the page is offline.
	arguments = append(arguments,
		"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1100,900",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "file://"+file)
	for try := 1; ; try++ {
		home := t.TempDir()
		cmd := exec.CommandContext(ctx, program, append(arguments, "--user-data-dir="+home)...)
		cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+home, "DBUS_SESSION_BUS_ADDRESS=disabled:", "DBUS_SYSTEM_BUS_ADDRESS=disabled:")
		var stderr strings.Builder
		cmd.Stderr, cmd.WaitDelay = &stderr, 10*time.Second
		out, err := cmd.Output()
		if err == nil {
			return string(out)
		}
		// Chromium now and then dies of a signal as it starts, which says nothing about the page.
		if cmd.ProcessState.ExitCode() != -1 || try == 3 {
			t.Fatalf("chromium: %v\n%s", err, &stderr)
		}
	}
}
