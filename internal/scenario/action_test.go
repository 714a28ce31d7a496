package scenario

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

// inspect visits the syntax of the non-test Go files below dir.
func inspect(t *testing.T, dir string, visit func(token.Position, ast.Node)) {
	t.Helper()
	files := token.NewFileSet()
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, dir+"/"+path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for n := range ast.Preorder(file) {
			visit(files.Position(n.Pos()), n)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func actionTypes() []string {
	var names []string
	for _, a := range actions {
		names = append(names, reflect.TypeOf(a).String())
	}
	return names
}

func TestEveryActionIsListed(t *testing.T) {
	inspect(t, ".", func(at token.Position, n ast.Node) {
		if method, ok := n.(*ast.FuncDecl); ok && method.Recv != nil && method.Name.Name == "apply" {
			if name := "scenario." + types.ExprString(method.Recv.List[0].Type); !slices.Contains(actionTypes(), name) {
				t.Errorf("%s: add %s to actions, in action.go", at, name)
			}
		}
	})
	if !slices.IsSorted(actionKinds) {
		t.Errorf("actions are not in the order of their kinds: %v", actionKinds)
	}
}

// golangci-lint runs gochecksumtype on one package at a time, so that sees no switch outside this one.
func TestNoSwitchForgetsAStep(t *testing.T) {
	checked := 0
	inspect(t, "../..", func(at token.Position, n ast.Node) {
		typeSwitch, ok := n.(*ast.TypeSwitchStmt)
		if !ok {
			return
		}
		missing := actionTypes()
		for _, statement := range typeSwitch.Body.List {
			cases := statement.(*ast.CaseClause).List
			if cases == nil {
				return
			}
			for _, c := range cases {
				missing = slices.DeleteFunc(missing, func(name string) bool { return name == types.ExprString(c) })
			}
		}
		if len(missing) == 0 {
			checked++
		} else if len(missing) < len(actions) {
			t.Errorf("%s: this switch has no default, and no case for %s", at, strings.Join(missing, ", "))
		}
	})
	if checked == 0 {
		t.Error("found no switch over all steps, though the runner has one")
	}
}

func TestEditChangesThePartsOfEveryStepAndNothingElse(t *testing.T) {
	for _, step := range mustRead(t, everyStep(t))[0].Steps {
		if diff := cmp.Diff(step.Action, Edit(step.Action, func(*Parts) {})); diff != "" {
			t.Error(diff)
		}
	}
	forever, taints := []corev1.Toleration{{Operator: "Exists"}}, []Taint{{Key: "new"}}
	parts := Parts{Pod: "p", Nodes: []string{"n"}, Tolerations: forever, Taints: taints, Key: "new", Span: new(time.Hour)}
	for _, c := range [][2]Action{
		{CreatePod{Name: "a", Node: "b"}, CreatePod{Name: "p", Node: "n", Tolerations: forever}},
		{CreatePod{Name: "unbound"}, CreatePod{Name: "p", Tolerations: forever}},
		{FinishPod{"a", "Failed"}, FinishPod{"p", "Failed"}},
		{AddTaint{"b", Taint{Key: "old"}}, AddTaint{"n", taints[0]}},
		{RemoveTaint{"b", "old", "NoExecute"}, RemoveTaint{"n", "new", "NoExecute"}},
		{APIFault{time.Second}, APIFault{time.Hour}},
		{CreateDaemonSet{Name: "d"}, CreateDaemonSet{"d", []string{"n"}, forever}},
	} {
		if diff := cmp.Diff(c[1], Edit(c[0], func(p *Parts) { *p = parts })); diff != "" {
			t.Error(diff)
		}
	}
	if left := Edit(AddTaint{"b", taints[0]}, func(p *Parts) { p.Taints = nil }); left != nil {
		t.Errorf("a step that lost its taint is %v", left)
	}
}
