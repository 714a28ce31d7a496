package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
)

const (
	// copies exists only in the overlay. Go refuses to overlay the module cache, where the original is.
	copies = player + "/copies/"
	module = "github.com/evictcheck/evictcheck/"
)

func readEvictor() (map[string]source, error) {
	list, err := goIn(".", "list", `-f={{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, controllers+"tainteviction")
	if err != nil {
		return nil, err
	}
	files := map[string]source{}
	for path := range strings.SplitSeq(list, "\n") {
		if files[filepath.Base(path)], err = readSource(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// build links the player with each mutant as a package of its own, since a link takes many seconds.
// It returns the binary, and the names of the mutants that compile.
func build(scratch string, files map[string]source, all []mutant) (binary string, compiled map[string]bool, err error) {
	added, packages := map[string]string{}, []string{}
	for _, m := range all {
		packages = append(packages, module+copies+m.name)
		for file, s := range files {
			if added[copies+m.name+"/"+file] = s.text; file == m.file {
				added[copies+m.name+"/"+file] = m.apply(s)
			}
		}
	}
	// Without inlining and debugging information, a copy compiles sooner.
	flags := []string{"-overlay=" + filepath.Join(scratch, "overlay.json"), "-gcflags=" + module + copies + "...=-l -dwarf=false"}
	if err := writeOverlay(scratch, added); err != nil {
		return "", nil, err
	}
	list, err := goIn(".", append(append([]string{"list", "-e", "-export", "-f={{if .Export}}{{.ImportPath}}{{end}}"}, flags...), packages...)...)
	if err != nil {
		return "", nil, err
	}
	compiled = map[string]bool{}
	var imports, entries string
	for i, pkg := range strings.Fields(list) {
		name := strings.TrimPrefix(pkg, module+copies)
		compiled[name] = true
		imports += fmt.Sprintf("import m%d %q\n", i, pkg)
		entries += fmt.Sprintf("mutants[%q] = subjectOf(m%d.New)\n", name, i)
	}
	added[player+"/registry_test.go"] = "package yardsticks\n" + imports + "func init() {\n" + entries + "}\n"
	if err := writeOverlay(scratch, added); err != nil {
		return "", nil, err
	}
	binary = filepath.Join(scratch, "player")
	_, err = goIn(".", append(append([]string{"test", "-c", "-vet=off", "-ldflags=-s -w", "-o=" + binary}, flags...), "./"+player)...)
	return binary, compiled, err
}

func writeOverlay(scratch string, added map[string]string) error {
	replace := map[string]string{}
	for name := range added {
		replace[name] = filepath.Join(scratch, name)
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return err
	}
	if err := writeFiles(scratch, added); err != nil {
		return err
	}
	return writeFiles(scratch, map[string]string{"overlay.json": string(text)})
}
