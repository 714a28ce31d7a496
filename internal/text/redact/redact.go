// Package redact takes credentials out of all that the program prints or stores.
package redact

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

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
		// As YAML and Go print them. The length tells them from prose.
		regexp.MustCompile(`(?i)(?:^|[^\w.-])(?:` + secretName + `): *"?([\w+/=-]{16,}[\w.~+/=-]*)`),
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
	notSecret = regexp.MustCompile(`^['"]?(?:\$\w+|\$\{\w+\}|true|false|` + redacted + `)['"]?$|^--(?:[^-]|$)`)
)

// withheldFlags take commands that log in to a cluster's machines. No pattern
// could be trusted with those, and they say nothing about the subject.
var withheldFlags = []string{"--stop-cmd", "--start-cmd"}

// Redactor removes credentials by their form, and by their value once it has seen them.
type Redactor struct{ values []string }

// New returns a redactor that knows the secrets in a command line, and in the environment.
func New(command ...string) Redactor {
	var values []string
	for _, variable := range os.Environ() {
		// The shell may have put any of these on the command line. Files and plain words are no secrets.
		name, value, _ := strings.Cut(variable, "=")
		if secretVariable.MatchString(name) && !isFile(value) && !isPlainWord(value) {
			// A log is redacted line by line.
			values = append(append(values, value), strings.Split(value, "\n")...)
		}
	}
	for i, text := range command {
		if _, found := hide(text, commandSecrets); !isLabel(command, i) {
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
	return Redactor{values}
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

// withheld splits the ith argument into what may be shown and what may not.
func withheld(command []string, i int) (shown, value string, ok bool) {
	if i > 0 && slices.Contains(withheldFlags, command[i-1]) {
		return "", command[i], true
	}
	flag, value, ok := strings.Cut(command[i], "=")
	return flag + "=", value, ok && slices.Contains(withheldFlags, flag)
}

// hide also returns what it hid, and the values of the variables that stand for a secret.
func hide(text string, patterns []*regexp.Regexp) (hidden string, secrets []string) {
	for _, pattern := range patterns {
		var out strings.Builder
		done := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			secret := text[match[2]:match[3]]
			bare := strings.Trim(secret, `'"`)
			if !notSecret.MatchString(secret) {
				secrets = append(secrets, bare)
				out.WriteString(text[done:match[2]] + redacted)
				done = match[3]
			} else if value := os.ExpandEnv(bare); value != bare && !isFile(value) {
				secrets = append(secrets, value)
			}
		}
		text = out.String() + text[done:]
	}
	return text, secrets
}

func (r Redactor) apply(text string, patterns []*regexp.Regexp) string {
	for _, value := range r.values {
		text = strings.ReplaceAll(text, value, redacted)
	}
	text, _ = hide(text, patterns)
	return text
}

// Text redacts prose, such as an error or a log.
func (r Redactor) Text(text string) string { return r.apply(text, textSecrets) }

// Command redacts a shell command, where more can be taken for a secret.
func (r Redactor) Command(text string) string { return r.apply(text, commandSecrets) }

// Arguments redacts the program's own command line.
func (r Redactor) Arguments(command []string) []string {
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

// Keys follows a text line by line, through private keys that take several.
type Keys struct{ left int }

// Inside reports whether the next line continues a private key. [Redactor.Text] hides its first.
func (k *Keys) Inside(line string) bool {
	// longest bounds what is lost to a key whose end never comes.
	const longest = 200
	inside := k.left > 0
	switch {
	case strings.Contains(line, "-----END "):
		k.left = 0
	case strings.Contains(line, "PRIVATE KEY-----"):
		k.left = longest
	case inside:
		k.left--
	}
	return inside
}
