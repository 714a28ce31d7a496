// Package manual_test runs the manual's Go examples as they are written.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

// tested are the files that run the examples. Several examples share a name, so they cannot share a package.
var tested = []string{"examples_test.go", "suite/suite_test.go", root + "/fuzz/ctrlruntime/ctrlruntime_test.go"}

var (
	goBlock    = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```")
	imports    = regexp.MustCompile(`(?s)^import (\(.*?\)|".*?")`)
	importPath = regexp.MustCompile(`".*?"`)
	indent     = regexp.MustCompile(`(?m)^[ \t]+`)
)

func TestEveryGoBlockIsTested(t *testing.T) {
	pages, _ := filepath.Glob(root + "/docs/*.md") // It fails only for a bad pattern.
	blocks := 0
	for _, page := range append(pages, root+"/README.md") {
		for _, block := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			blocks++
			if !slices.ContainsFunc(tested, func(path string) bool { return holds(read(t, path), block[1]) }) {
				t.Errorf("%s: none of %q has this example:\n%s", page, tested, block[1])
			}
		}
	}
	if blocks == 0 {
		t.Error("found no example")
	}
}

// holds reports whether source has the example's imports, and its other lines in one run.
func holds(source, example string) bool {
	head := imports.FindString(example)
	parts := append(importPath.FindAllString(head, -1), "\n"+strings.TrimSpace(example[len(head):])+"\n")
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(source, part) })
}

// read leaves out indentation.
func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return indent.ReplaceAllString(string(text), "")
}
