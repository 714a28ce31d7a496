// Package catalog loads scenarios, the built-in ones or a user's, and checks them against the rule.
package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/fixtures"
	"github.com/evictcheck/evictcheck/pkg/scenario"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Builtin returns the catalog that is embedded in the program.
func Builtin() ([]scenario.Scenario, error) {
	var l loader
	l.readTree(fixtures.FS, "fixtures")
	return l.result()
}

// Load reads files and folders, or the built-in catalog if there are none. Its error lists all that is wrong.
func Load(paths []string, stdin io.Reader) ([]scenario.Scenario, error) {
	if len(paths) == 0 {
		return Builtin()
	}
	var l loader
	for _, path := range paths {
		if path == Stdin {
			l.read("<stdin>", stdin)
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			l.fail(path, err)
		case info.IsDir():
			l.readTree(os.DirFS(path), path)
		default:
			l.readFile(path, func() (fs.File, error) { return os.Open(path) })
		}
	}
	return l.result()
}

type loader struct {
	scenarios []scenario.Scenario
	problems  []error
	// files lets a file that is named twice, say by itself and by its folder, count once.
	files map[string]bool
}

func (l *loader) readTree(tree fs.FS, root string) {
	found := false
	// The callback keeps every error, so the walk has none to return.
	_ = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Join(root, path)
		switch {
		case err != nil:
			found = true
			l.fail(name, err)
		case path != "." && strings.HasPrefix(entry.Name(), "."): // .git, editors' swap files, macOS's ._ copies
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			found = true
			l.readFile(name, func() (fs.File, error) { return tree.Open(path) })
		}
		return nil
	})
	if !found {
		l.fail(root, errors.New("the folder has no .yaml, .yml or .json file"))
	}
}

func (l *loader) readFile(name string, open func() (fs.File, error)) {
	if l.files == nil {
		l.files = map[string]bool{}
	}
	path, err := filepath.Abs(name)
	if err != nil {
		path = name
	}
	if l.files[path] {
		return
	}
	l.files[path] = true
	file, err := open()
	if err != nil {
		l.fail(name, err)
		return
	}
	defer file.Close()
	l.read(name, file)
}

func (l *loader) read(name string, r io.Reader) {
	scenarios, err := scenario.Read(name, r)
	l.problems = append(l.problems, err)
	for _, s := range scenarios {
		l.problems = append(l.problems, checkAgainstRule(s)...)
	}
	l.scenarios = append(l.scenarios, scenarios...)
}

func (l *loader) fail(name string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	l.problems = append(l.problems, fmt.Errorf("%s: %w", name, err))
}

func (l *loader) result() ([]scenario.Scenario, error) {
	first := map[string]scenario.Position{}
	for _, s := range l.scenarios {
		if at, taken := first[s.Name]; taken {
			l.problems = append(l.problems, fmt.Errorf("%s: the name %q is already used at %s; rename one", s.Position, s.Name, at))
		} else {
			first[s.Name] = s.Position
		}
	}
	if err := errors.Join(l.problems...); err != nil {
		return nil, err
	}
	return l.scenarios, nil
}
