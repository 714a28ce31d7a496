// Package catalog loads scenarios, the built-in ones or a user's, and checks them against the rule.
package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/fixtures"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/scenario"
	"github.com/evictcheck/evictcheck/internal/text/spelling"
)

// builtinRoot is what messages call the folder of the built-in catalog.
const builtinRoot = "<catalog>"

// slowFolders hold the scenarios that take minutes in real time, or need the cluster to themselves.
var slowFolders = []string{"slow", "real-life"}

// Builtin returns the catalog that is embedded in the program, less its slow set.
func Builtin() ([]scenario.Scenario, error) {
	all, err := Whole()
	return slices.DeleteFunc(all, IsSlow), err
}

// Whole returns the catalog, with its slow set last.
func Whole() ([]scenario.Scenario, error) {
	var l loader
	l.readTree(fixtures.FS, builtinRoot)
	all, err := l.result()
	slow := slices.DeleteFunc(slices.Clone(all), func(s scenario.Scenario) bool { return !IsSlow(s) })
	return append(slices.DeleteFunc(all, IsSlow), slow...), err
}

// IsSlow reports whether a built-in scenario is of the slow set.
func IsSlow(s scenario.Scenario) bool {
	return slices.Contains(slowFolders, filepath.Base(filepath.Dir(s.Position.File)))
}

// Load reads files, folders, stdin for "-", and the built-in scenarios whose names are no
// file's. With no paths it reads the built-in catalog. Its error lists all that is wrong.
// Each file is held to [Check], with rehearse.
func Load(paths []string, stdin io.Reader, rehearse Rehearser) ([]scenario.Scenario, error) {
	if len(paths) == 0 {
		return Builtin()
	}
	l := loader{rehearse: rehearse}
	for _, path := range paths {
		if path == "-" {
			l.read("<stdin>", stdin)
			continue
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist) && !strings.Contains(path, "/"):
			l.readBuiltin(path)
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

// IsScenarioFile reports whether a file of that name, found in a folder, is read as scenarios.
func IsScenarioFile(name string) bool {
	return !hidden(name) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// hidden is true of .git, editors' swap files and macOS's ._ copies.
func hidden(name string) bool { return strings.HasPrefix(name, ".") }

type loader struct {
	scenarios []scenario.Scenario
	problems  []error
	rehearse  Rehearser
	// files lets a file that is named twice, say by itself and by its folder, count once.
	files map[string]bool
}

// Names lists the built-in scenarios without reading them.
func Names() []string { return slices.Sorted(maps.Keys(builtinFiles())) }

// builtinFiles leads from each built-in scenario to its file, which is named after it.
func builtinFiles() map[string]string {
	paths, _ := fs.Glob(fixtures.FS, "*/*.yaml") // fails only for a bad pattern
	files := make(map[string]string, len(paths))
	for _, path := range paths {
		files[strings.TrimSuffix(filepath.Base(path), ".yaml")] = path
	}
	return files
}

func (l *loader) readBuiltin(name string) {
	if path, known := builtinFiles()[name]; known {
		l.readFile(filepath.Join(builtinRoot, path), func() (fs.File, error) { return fixtures.FS.Open(path) })
	} else if meant := spelling.Closest(name, Names()); meant != "" {
		l.fail(name, fmt.Errorf("no such file, folder or built-in scenario; did you mean %q?", meant))
	} else {
		l.fail(name, errors.New("no such file, folder or built-in scenario"))
	}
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
		case entry.IsDir() && path != "." && hidden(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && IsScenarioFile(entry.Name()):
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
	work := 0
	for _, s := range scenarios {
		if work += judge.PlannedWork(s); work > judge.MaxWork {
			l.problems = append(l.problems, fmt.Errorf("%s: %w", s.Position, judge.TooMuchWork(work, judge.MaxWork)))
			return
		}
	}
	for _, s := range scenarios {
		if !strings.HasPrefix(name, builtinRoot) { // A test checks those, once for all runs.
			l.problems = append(l.problems, Check(s, l.rehearse)...)
		}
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
