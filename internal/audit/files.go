package audit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ReadPaths reads files, the YAML and JSON files under folders, and stdin for
// "-". Its error lists all that is wrong.
func (a *Auditor) ReadPaths(paths []string, stdin io.Reader) error {
	var errs []error
	for _, path := range paths {
		if path == "-" {
			errs = append(errs, a.Read("<stdin>", stdin))
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			errs = append(errs, a.readFolder(path))
		} else {
			errs = append(errs, a.readFile(path))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// A pipe from a command that failed must not look like a clean bill of health.
	if a.counts == (Counts{}) {
		return errors.New("the input has no Kubernetes object")
	}
	return nil
}

func (a *Auditor) readFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	errs := []error{err}
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			errs = append(errs, a.readFolder(path))
		case isManifest(entry):
			errs = append(errs, a.readFile(path))
		}
	}
	return errors.Join(errs...)
}

func isManifest(entry fs.DirEntry) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
}

func (a *Auditor) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return a.Read(path, file)
}
