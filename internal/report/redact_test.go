package report_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/report/reporttest"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

func TestNoFormatHoldsCredentials(t *testing.T) {
	const secret = "n0t-f0r-rep0rts"
	for _, arguments := range [][]string{
		{"--controller-cmd", "./ctl --token=" + secret + " -v 2"},
		{"--controller-cmd", "./ctl --client-secret '" + secret + " " + secret + "'"},
		{"--controller-cmd", "./ctl -password " + secret},
		{"--controller-cmd=AWS_SECRET_ACCESS_KEY=" + secret + " ./ctl"},
		{"--controller-cmd", `DB_PASS="a ` + secret + `" ./ctl`},
		{"--controller-cmd", `sh -c "./ctl --api-key ` + secret + `"`},
		{"--controller-cmd", "curl -H 'Authorization: Bearer " + secret + "' -u me:" + secret},
		{"--controller-cmd", "curl -H 'X-Api-Key: " + secret + "'"},
		{"--controller-cmd", `./ctl --config '{"password": "` + secret + `"}'`},
		{"--controller-cmd", "./ctl eyJhbGciOiJub25lIn0.e30." + secret},
		{"--controller-cmd", "sshpass -p " + secret + " ssh host ctl"},
		{"--extender-url", "https://me:" + secret + "@localhost/"},
		{"--extender-url", "https://localhost/?a=b&access_token=" + secret},
		{"--extender-url", "https://me:a/" + secret + "@localhost/"},
		{"--controller-cmd", "./ctl --license-key=" + secret},
		{"--controller-cmd", "./ctl --key " + secret},
		{"--stop-cmd", "stop " + secret},
		{"--start-cmd=start " + secret},
	} {
		run := reporttest.Run("core")
		run.Command = append([]string{"evictcheck", "run"}, arguments...)
		value := arguments[len(arguments)-1]
		if len(arguments) == 1 {
			_, value, _ = strings.Cut(value, "=")
		}
		if strings.HasPrefix(arguments[0], "--controller-cmd") {
			run.Info.Components.TaintEviction = value
		}
		run.Info.Cluster = "https://admin:other-" + secret + "@localhost:6443"
		r := report.New(run, []report.Entry{reporttest.Doubted("a", value+" failed"), reporttest.Skipped("b", "cannot use "+value)})
		for name, write := range formats(r) {
			if out := written(t, write); strings.Contains(out, secret) {
				t.Errorf("%q: the secret is in the %s report", arguments, name)
			}
		}
	}
}

func TestSecretFromTheEnvironmentIsFoundByValue(t *testing.T) {
	for _, secret := range []string{"0pen-sesame", "correcthorsebattery", "/9j4AAQSkZJRg"} {
		t.Setenv("DEPLOY_TOKEN", secret)
		run := reporttest.Run("core")
		run.Command = []string{"evictcheck", "run", "--controller-cmd", "./ctl " + secret}
		if got, want := report.New(run, nil).Command, "evictcheck run --controller-cmd './ctl REDACTED'"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOrdinaryCommandsAreLeftAlone(t *testing.T) {
	run := reporttest.Run("core")
	run.Command = []string{
		"evictcheck", "run", "--kubeconfig", "/etc/kube/config", "--context", "admin@prod", "--focus", "pass|key=drain",
		"--label", "auth=platform", "--label=cost_key=platform",
		"--controller-cmd", `go run ./cmd/ctl --token "$TOKEN" --use-token=false -p 8080 --kubeconfig=$KUBECONFIG`,
	}
	if got, want := report.New(run, nil).Command, report.ShellQuote(run.Command); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestShellQuoteRoundTrips(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", "$HOME `id` $(id)", "a=b", "*", "~", "#", `\`, "é", "line\nbreak's \\ \x1b[0m\u202e1"}
	line := report.ShellQuote(words)
	if plain.Text(line) != line {
		t.Errorf("not printable: %q", line)
	}
	out, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s\0' `+line).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, words) {
		t.Errorf("%s gave %q", line, got)
	}
}
