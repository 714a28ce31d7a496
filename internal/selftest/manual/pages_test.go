package manual_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evictcheck/evictcheck/internal/catalog"
	"github.com/evictcheck/evictcheck/internal/cli"
	"github.com/evictcheck/evictcheck/pkg/oracle"
)

const mostWords = 14_000

var (
	consoleBlock  = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	scenarioBlock = regexp.MustCompile("(?ms)^```yaml\n(apiVersion: evictcheck/v1\nname: (\\S+)\n.*?)^```")
	anyBlock      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	commandLine   = regexp.MustCompile(`(?m)^ *(?:\$ )?evictcheck ([a-z]+)(.*)`)
	longFlag      = regexp.MustCompile(`--[a-z-]+`)
	quoted        = regexp.MustCompile(`'.*?'|#.*|=\S*`)
	link          = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	heading       = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor   = regexp.MustCompile(`[^\w -]`)
	commitHash    = regexp.MustCompile(`\b(?:[0-9]+[a-f]|[a-f]+[0-9])[0-9a-f]*\b`)
	duration      = regexp.MustCompile(` in [\d.]+s:`)
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Abs(root)
	paths, _ := filepath.Glob(top + "/docs/*.md") // It fails only for a bad pattern.
	all := map[string]string{}
	for _, path := range append(paths, top+"/README.md", top+"/CONTRIBUTING.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(text)
	}
	return all
}

func evictcheck(args ...string) (out, diagnostics string) {
	var stdout, stderr bytes.Buffer
	cli.Main(args, cli.Streams{In: strings.NewReader(""), Out: &stdout, Err: &stderr})
	return stdout.String(), stderr.String()
}

// In a console block, "..." stands for any text. A command can read its page's scenarios, and the folder examples.
func TestEveryCommandPrintsWhatItsPageShows(t *testing.T) {
	examples, _ := filepath.Abs(root + "/examples")
	for path, page := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.Symlink(examples, "examples"); err != nil {
				t.Fatal(err)
			}
			for _, s := range scenarioBlock.FindAllStringSubmatch(page, -1) {
				if err := os.WriteFile(s[2]+".yaml", []byte(s[1]), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
				for _, example := range strings.Split("\n"+block[1], "\n$ evictcheck ")[1:] {
					args, shown, _ := strings.Cut(example, "\n")
					out, diagnostics := evictcheck(strings.Fields(args)...)
					pattern := regexp.QuoteMeta(duration.ReplaceAllString(strings.TrimSpace(shown), " in ...:"))
					pattern = strings.NewReplacer("\n"+`\.\.\.`, ".*", `\.\.\.`+"\n", ".*", `\.\.\.`, ".*").Replace(pattern)
					if !regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(strings.TrimSpace(out)) {
						t.Errorf("evictcheck %s printed\n%s%s\nand the page shows\n%s", args, out, diagnostics, shown)
					}
				}
			}
		})
	}
}

// The commands that need a cluster are not run, so this much is checked of them.
func TestEveryFlagShownExists(t *testing.T) {
	for path, page := range pages(t) {
		for _, line := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(strings.Join(anyBlock.FindAllString(page, -1), "\n"), "\\\n", ""), -1) {
			help, refusal := evictcheck(line[1], "--help")
			for _, flag := range longFlag.FindAllString(quoted.ReplaceAllString(line[2], ""), -1) {
				if !strings.Contains(help, "  "+flag) && !strings.Contains(help, ", "+flag) {
					t.Errorf("%s: evictcheck %s has no %s. %s", path, line[1], flag, refusal)
				}
			}
		}
	}
}

func TestEveryLinkResolves(t *testing.T) {
	all := pages(t)
	changes, _ := filepath.Abs(root + "/CHANGELOG.md")
	all[changes] = read(t, changes)
	for path, page := range all {
		for _, to := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(page, ""), -1) {
			if strings.HasPrefix(to[1], "https://") {
				continue
			}
			target := path
			if to[1] != "" {
				target = filepath.Join(filepath.Dir(path), to[1])
			}
			_, err := os.Stat(target)
			found := to[2] == ""
			for _, h := range heading.FindAllStringSubmatch(all[target], -1) {
				found = found || strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == to[2]
			}
			if err != nil || !found {
				t.Errorf("%s: %s leads nowhere", path, to[0])
			}
		}
	}
}

func TestTheManualIsShortAndHoldsNoCommit(t *testing.T) {
	words := 0
	for path, page := range pages(t) {
		words += len(strings.Fields(page))
		for _, word := range commitHash.FindAllString(anyBlock.ReplaceAllString(page, ""), -1) {
			if len(word) >= 7 {
				t.Errorf("%s names the commit %s", path, word)
			}
		}
	}
	if words > mostWords {
		t.Errorf("it has %d words, and may have %d", words, mostWords)
	}
}

func TestEveryRequirementAndScenarioNamedIsReal(t *testing.T) {
	rule := read(t, root+"/docs/rule.md")
	for _, r := range oracle.Requirements() {
		if !strings.Contains(rule, "| `"+string(r)+"` |") {
			t.Errorf("rule.md has no row for %s", r)
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\|[^|]*\\| `([a-z-]+)`").FindAllStringSubmatch(read(t, root+"/docs/findings.md"), -1) {
		if _, err := catalog.Load([]string{row[1]}, nil, nil); err != nil {
			t.Error(err)
		}
	}
}
