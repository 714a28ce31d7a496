// Yardsticks measures generated scenarios against Kubernetes' own code. Run it from the repository's root:
//
//	go run ./hack/yardsticks coverage [-seed 1] [-scenarios 2000]
//	go run ./hack/yardsticks mutants [-seed 1] [-scenarios 2000] [-only REGEXP]
//
// It builds the tests of internal/selftest/yardsticks, which do the playing.
package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"strings"
)

const (
	controllers = "k8s.io/kubernetes/pkg/controller/"
	player      = "internal/selftest/yardsticks"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "yardsticks:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || args[0] != "coverage" && args[0] != "mutants" {
		return fmt.Errorf("want coverage or mutants, got %q", args)
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	seed := flags.Uint64("seed", 1, "which scenarios are generated")
	count := flags.Uint("scenarios", 2000, "how many are generated; the default is that of fuzz.Check")
	only := flags.String("only", "", "a regular expression for the names of the mutants to play")
	_ = flags.Parse(args[1:]) // It exits on an error.
	if *count == 0 || flags.NArg() > 0 {
		return fmt.Errorf("want only flags, and at least one scenario, got %q", args[1:])
	}
	scratch, err := os.MkdirTemp("", "yardsticks")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	playing := []string{fmt.Sprint("-seed=", *seed), fmt.Sprint("-scenarios=", *count)}
	if args[0] == "coverage" {
		return coverage(scratch, playing)
	}
	return mutants(scratch, playing, *only)
}

// goIn runs a go command in dir, and returns what it printed.
func goIn(dir string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s%s", args[0], err, out, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

// source is one of Kubernetes' files.
type source struct {
	text      string
	tree      *ast.File
	positions *token.File
}

func readSource(path string) (source, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return source{}, err
	}
	set := token.NewFileSet()
	tree, err := parser.ParseFile(set, path, text, parser.SkipObjectResolution)
	if err != nil {
		return source{}, err
	}
	return source{string(text), tree, set.File(tree.Pos())}, nil
}

func (s source) at(line, column int) token.Pos {
	return s.positions.LineStart(line) + token.Pos(column-1)
}

func (s source) between(from, to token.Pos) string {
	return s.text[s.positions.Offset(from):s.positions.Offset(to)]
}

func (s source) function(at token.Pos) string {
	for _, decl := range s.tree.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Pos() <= at && at < f.End() {
			return f.Name.Name
		}
	}
	return "package"
}
