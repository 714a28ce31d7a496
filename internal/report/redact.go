package report

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/target"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

// A report is never given a kubeconfig. Credentials could reach it only through
// the command line, the cluster's address, and errors that quote either.

const (
	redacted = "REDACTED"

	secretName = `[\w.-]*(?:token|password|passwd|passphrase|secret|credential|authorization|cookie|(?:api|access|private|client)[_-]?key)[\w.-]*` +
		`|(?:[\w.-]*[_-])?(?:pass|pw|auth)|[\w.-]+[_-](?:key|pwd)`
	shellWord = `(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'";&|])+`

	// minSecret is the shortest secret that is looked for by its value. Shorter ones would match ordinary words.
	minSecret = 6
	// maxPlainWord is the longest lower-case value that is taken for a setting, as in AUTH=disabled.
	maxPlainWord = 8
)

// Each pattern's one group is the secret.
var (
	textSecrets = []*regexp.Regexp{
		regexp.MustCompile(`://([^/\s'"]+|[^/\s'":]+:[^\s'"@]+)@`),
		regexp.MustCompile(`(?i)[?&](?:sig|signature|key|code|[\w-]+-signature)=([^&\s'"]+)`),
		regexp.MustCompile(`(?i)\b(?:bearer|authorization: *\w+) +([\w.~+/=-]{6,})`),
		regexp.MustCompile(`(?i)(?:^|[^\w.-])(?:` + secretName + `)=(` + shellWord + `)`),
		regexp.MustCompile(`(?i)(?:^|[\s'"])--?(?:` + secretName + `) +(` + shellWord + `)`),
		regexp.MustCompile(`(?i)"(?:` + secretName + `)" *: *"([^"]+)"`),
		regexp.MustCompile(`\b(eyJ[\w-]+\.[\w-]+\.[\w-]*|gh[pousr]_\w{20,}|github_pat_\w+|glpat-[\w-]+|A[KS]IA[A-Z0-9]{16}|k8s-aws-v1\.[\w-]+|ya29\.[\w.-]+|sha256~[\w-]+)`),
		regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$))`),
	}
	// In prose these would hide too much: "token: expired".
	commandSecrets = slices.Concat(textSecrets, []*regexp.Regexp{
		regexp.MustCompile(`(?i)['"](?:` + secretName + `): *([^'"]+)`),
		regexp.MustCompile(`(?i)(?:^|[\s'"])--?key[ =](` + shellWord + `)`),
		regexp.MustCompile(`\s(?:-u|--user)[ =]?['"]?[^\s:'"]+:([^\s'"]+)`),
		regexp.MustCompile(`\b(?:sshpass|login|mysql)\b[^;&|]*?\s-p ?(` + shellWord + `)`),
	})
	secretVariable = regexp.MustCompile(`(?i)^(?:` + secretName + `)$`)
	// notSecret matches what only says where a secret is, or switches something on or off.
	notSecret = regexp.MustCompile(`^['"]?(?:\$\w+|\$\{\w+\}|true|false|` + redacted + `)['"]?$|^--`)
)

// withheldFlags take commands that log in to a cluster's machines. No pattern
// could be trusted with those, and they say nothing about the subject.
var withheldFlags = []string{"--stop-cmd", "--start-cmd"}

// redactor removes credentials by their form, and by their value once it has seen them.
type redactor struct{ values []string }

func newRedactor(command []string, c target.Components) redactor {
	var values []string
	for _, variable := range os.Environ() {
		// The shell may have put any of these on the command line. Files and plain words are no secrets.
		name, value, _ := strings.Cut(variable, "=")
		if secretVariable.MatchString(name) && !isFile(value) && !isPlainWord(value) {
			values = append(values, value)
		}
	}
	texts := slices.Concat(command, []string{c.TaintEviction, c.NodeLifecycle, c.DaemonSet, c.ShutdownGuard})
	for i, text := range texts {
		if _, found := hide(text, commandSecrets); !isLabel(texts, i) {
			values = append(values, found...)
		}
	}
	for i := range command {
		if _, value, ok := withheld(command, i); ok {
			_, found := hide(value, commandSecrets)
			values = append(append(values, value), found...)
		}
	}
	values = slices.DeleteFunc(values, func(v string) bool { return len(v) < minSecret })
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return redactor{values}
}

func isFile(value string) bool {
	_, err := os.Stat(value)
	return filepath.IsAbs(value) && err == nil
}

func isPlainWord(value string) bool {
	return len(value) <= maxPlainWord && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
}

// isLabel reports whether the ith argument gives a label, which everyone on the cluster can read.
func isLabel(command []string, i int) bool {
	return strings.HasPrefix(command[i], "--label=") || (i > 0 && command[i-1] == "--label")
}

// Redact takes credentials out of text, such as an error, that may quote the command line.
func Redact(command []string, text string) string {
	return newRedactor(command, target.Components{}).text(text)
}

// withheld splits the ith argument into what may be shown and what may not.
func withheld(command []string, i int) (shown, value string, ok bool) {
	if i > 0 && slices.Contains(withheldFlags, command[i-1]) {
		return "", command[i], true
	}
	flag, value, ok := strings.Cut(command[i], "=")
	return flag + "=", value, ok && slices.Contains(withheldFlags, flag)
}

func hide(text string, patterns []*regexp.Regexp) (hidden string, secrets []string) {
	for _, pattern := range patterns {
		for _, match := range slices.Backward(pattern.FindAllStringSubmatchIndex(text, -1)) {
			if secret := text[match[2]:match[3]]; !notSecret.MatchString(secret) {
				secrets = append(secrets, strings.Trim(secret, `'"`))
				text = text[:match[2]] + redacted + text[match[3]:]
			}
		}
	}
	return text, secrets
}

func (r redactor) apply(text string, patterns []*regexp.Regexp) string {
	for _, value := range r.values {
		text = strings.ReplaceAll(text, value, redacted)
	}
	text, _ = hide(text, patterns)
	return text
}

func (r redactor) text(text string) string { return r.apply(text, textSecrets) }

func (r redactor) arguments(command []string) []string {
	safe := make([]string, len(command))
	for i, argument := range command {
		if shown, _, ok := withheld(command, i); ok {
			safe[i] = shown + redacted
		} else if isLabel(command, i) {
			safe[i] = r.apply(argument, nil)
		} else {
			safe[i] = r.apply(argument, commandSecrets)
		}
	}
	return safe
}

func (r redactor) components(c target.Components) target.Components {
	for _, name := range []*string{&c.TaintEviction, &c.NodeLifecycle, &c.DaemonSet, &c.Admission, &c.ShutdownGuard} {
		*name = r.apply(*name, commandSecrets)
	}
	return c
}

// history cleans the parts of a history that can quote an error.
func (r redactor) history(h *oracle.History) *oracle.History {
	if h == nil {
		return nil
	}
	safe := *h
	safe.Doubts, safe.Steps = slices.Clone(h.Doubts), slices.Clone(h.Steps)
	for i, doubt := range safe.Doubts {
		safe.Doubts[i] = r.text(doubt)
	}
	for i, step := range safe.Steps {
		safe.Steps[i].Idle = r.text(step.Idle)
	}
	return &safe
}
