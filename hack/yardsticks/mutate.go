package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	gremlins = "github.com/go-gremlins/gremlins/cmd/gremlins@v0.6.0"
	// removal is the one operator that is not Gremlins', which only swaps tokens and so never forgets a call.
	removal = "REMOVAL"
)

// swaps is what Gremlins' operators do. Its dry run gives only the operator and the place.
var swaps = map[string]map[string]string{
	"ARITHMETIC_BASE":       {"+": "-", "-": "+", "*": "/", "/": "*", "%": "*"},
	"CONDITIONALS_BOUNDARY": {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
	"CONDITIONALS_NEGATION": {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"},
	"INCREMENT_DECREMENT":   {"++": "--", "--": "++"},
	"INVERT_BITWISE":        {"&": "|", "|": "&"},
	"INVERT_LOGICAL":        {"&&": "||", "||": "&&"},
	"INVERT_LOOPCTRL":       {"break": "continue", "continue": "break"},
	"INVERT_NEGATIVES":      {"-": "+"},
}

var (
	// These match the statements, and the functions, that only log, count or send an event.
	reportingStatement = regexp.MustCompile(`^(logger\.|klog\.|metrics\.|utilruntime\.HandleError|tc\.broadcaster\.Start|(tc\.)?emit)`)
	reportingFunction  = regexp.MustCompile(`^(emit|MarshalLog$)`)
)

// A mutant has other text between two places of one file.
type mutant struct {
	// name is the function, the operator, and which of its uses in that function this is.
	name           string
	file, operator string
	from, to       token.Pos
	text           string
}

// mutate returns every mutant of the files, in the order of the source, each once.
func mutate(scratch string, files map[string]source) ([]mutant, error) {
	all, err := askGremlins(filepath.Join(scratch, "gremlins"), files)
	if err != nil {
		return nil, err
	}
	for file, s := range files {
		for _, statement := range simpleStatements(s) {
			// Cutting it out would often leave a variable unused, which does not compile.
			from, to := statement.Pos(), statement.End()
			all = append(all, mutant{file: file, operator: removal, from: from, to: to, text: "if false { " + s.between(from, to) + " }"})
		}
	}
	slices.SortFunc(all, func(a, b mutant) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.from, b.from), cmp.Compare(a.operator, b.operator))
	})
	all = slices.CompactFunc(all, func(a, b mutant) bool { return a.file == b.file && a.from == b.from && a.text == b.text })
	uses := map[string]int{}
	for i, m := range all {
		kind := files[m.file].function(m.from) + "/" + m.operator
		uses[kind]++
		all[i].name = fmt.Sprint(kind, "/", uses[kind])
	}
	return all, nil
}

func askGremlins(dir string, files map[string]source) ([]mutant, error) {
	// Gremlins first builds the module. It mutates testdata too, which Go does not build.
	module := map[string]string{"go.mod": "module empty\n", "empty.go": "package empty\n"}
	for file, s := range files {
		module["testdata/"+file] = s.text
	}
	if err := writeFiles(dir, module); err != nil {
		return nil, err
	}
	// These flags turn on the operators that are off by default.
	if _, err := goIn(dir, "run", gremlins, "unleash", "--dry-run", "--output=found.json", "--invert-assignments", "--invert-bitwise",
		"--invert-bwassign", "--invert-logical", "--invert-loopctrl", "--remove-self-assignments"); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, "found.json"))
	if err != nil {
		return nil, err
	}
	var found struct {
		Files []struct {
			Name      string `json:"file_name"`
			Mutations []struct {
				Type         string
				Line, Column int
			}
		}
	}
	if err := json.Unmarshal(text, &found); err != nil {
		return nil, err
	}
	var all []mutant
	for _, f := range found.Files {
		file := filepath.Base(f.Name)
		for _, m := range f.Mutations {
			s, old := files[file], ""
			from := s.at(m.Line, m.Column)
			for candidate := range swaps[m.Type] {
				if len(candidate) > len(old) && strings.HasPrefix(s.between(from, s.tree.FileEnd), candidate) {
					old = candidate
				}
			}
			if old == "" {
				return nil, fmt.Errorf("%s:%d:%d: add what %s does here to swaps", file, m.Line, m.Column, m.Type)
			}
			all = append(all, mutant{file: file, operator: m.Type, from: from, to: from + token.Pos(len(old)), text: swaps[m.Type][old]})
		}
	}
	return all, nil
}

// simpleStatements are those that declare nothing and have no branches.
func simpleStatements(s source) (simple []ast.Stmt) {
	for node := range ast.Preorder(s.tree) {
		var list []ast.Stmt
		switch node := node.(type) {
		case *ast.BlockStmt:
			list = node.List
		case *ast.CaseClause:
			list = node.Body
		case *ast.CommClause:
			list = node.Body
		}
		for _, statement := range list {
			switch statement := statement.(type) {
			case *ast.ExprStmt, *ast.IncDecStmt, *ast.SendStmt, *ast.DeferStmt, *ast.GoStmt, *ast.ReturnStmt, *ast.BranchStmt:
				simple = append(simple, statement)
			case *ast.AssignStmt:
				if statement.Tok != token.DEFINE {
					simple = append(simple, statement)
				}
			}
		}
	}
	return simple
}

func (m mutant) onlyReports(s source) bool {
	return reportingFunction.MatchString(m.name[:strings.Index(m.name, "/")]) || slices.ContainsFunc(simpleStatements(s), func(around ast.Stmt) bool {
		return around.Pos() <= m.from && m.to <= around.End() && reportingStatement.MatchString(s.between(around.Pos(), around.End()))
	})
}

func (m mutant) apply(s source) string {
	return s.between(s.tree.FileStart, m.from) + m.text + s.between(m.to, s.tree.FileEnd)
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
