package cli

import (
	"os"
	"strings"
	"testing"
)

func TestAuditDoesNotWaitOnATerminal(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var out strings.Builder
	if status := Main([]string{"audit"}, Streams{In: terminal, Out: &out, Err: &out}); status != exitBadInput || !strings.Contains(out.String(), "nothing to audit") {
		t.Errorf("exit %d: %s", status, &out)
	}
}
