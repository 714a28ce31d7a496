package scenario

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Action is what a step does. Those in [Actions] are all there are; a [Step]
// holds them by value, with every default already filled in.
//
//sumtype:decl
type Action interface {
	// Kind is the step's name in a file, such as "createPod".
	Kind() string
	// form names each field once, in the order of a file, and returns the action as f left it.
	form(f *form) Action
	// apply is what the step means: what must hold before it, and what it changes.
	apply(s *State)
}

// shorthand is an action that can also be written as kubectl's argument.
type shorthand interface {
	fromKubectl(d *decoder, n *yaml.Node) Action
}

// actions are in the order of their kinds.
var actions = []Action{
	AllocateClaim{}, APIFault{}, BindPod{}, BootNode{}, CreateDaemonSet{}, CreateDeployment{}, CreateJob{}, CreateNode{}, CreatePod{}, CreateStatefulSet{},
	DeleteNode{}, DeletePod{}, DeleteSlice{}, DeleteTaintRule{}, FinishPod{},
	OnlyNodes{}, RestartController{}, SetNode{}, SetNodeReady{}, SetTaintRule{}, SetTaints{}, SetTolerations{}, SetZone{}, ShutdownNode{},
	AddTaint{}, TaintDevice{}, RemoveTaint{}, UntaintDevice{}, WatchFault{}, WriteFault{},
}

// Actions returns a blank action of every kind.
func Actions() []Action { return slices.Clone(actions) }

var actionKinds, actionFields = func() (kinds []string, fields map[string][]string) {
	fields = map[string][]string{}
	for _, a := range actions {
		kinds, fields[a.Kind()] = append(kinds, a.Kind()), fieldsOf(a)
	}
	return kinds, fields
}()

// isAction is false for nil, and for a pointer to an action, which has its methods too.
func isAction(a Action) bool {
	return slices.ContainsFunc(actions, func(known Action) bool { return reflect.TypeOf(known) == reflect.TypeOf(a) })
}

// Is reports whether a step's action is an A.
func Is[A Action](step Step) bool {
	_, ok := step.Action.(A)
	return ok
}
