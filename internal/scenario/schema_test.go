package scenario

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/evictcheck/evictcheck/fixtures"
)

// schemaPart is the little of JSON Schema that names fields.
type schemaPart struct {
	Properties  map[string]schemaPart
	Definitions map[string]schemaPart
	AnyOf       []schemaPart
	Items       *schemaPart
}

func (p schemaPart) fields() []string {
	if len(p.AnyOf) > 0 {
		p = p.AnyOf[0]
	}
	return slices.Sorted(maps.Keys(p.Properties))
}

func TestSchemaHasTheReadersFields(t *testing.T) {
	data, err := os.ReadFile("../../pkg/scenario/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var root schemaPart
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	check := func(what string, part schemaPart, fields []string) {
		if diff := cmp.Diff(slices.Sorted(slices.Values(fields)), part.fields()); diff != "" {
			t.Errorf("%s (-reader +schema):\n%s", what, diff)
		}
	}
	step := root.Definitions["step"]
	check("scenario", root, scenarioFields)
	check("step", step, stepFields)
	check("toleration", root.Definitions["toleration"], tolerationFields)
	check("listed taint", *step.Properties["setTaints"].Properties["taints"].Items, taintFields)
	for kind, fields := range actionFields {
		check(kind, step.Properties[kind], fields)
	}
}

func TestSchemaAndReaderAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../../pkg/scenario/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	agree := func(text string, valid bool) {
		t.Helper()
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		_, readErr := Read("f", strings.NewReader(text))
		if schemaErr := schema.Validate(document); (readErr == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("reader: %v\nschema: %v\n%s", readErr, schemaErr, text)
		}
	}

	files, _ := fs.Glob(fixtures.FS, "*/*.yaml")
	for _, file := range files {
		data, _ := fixtures.FS.ReadFile(file)
		agree(string(data), true)
	}
	for seed := range 50 {
		data, _ := Marshal(awkward.Example(seed))
		agree(string(data), true)
	}
	agree(everyStep(t), true)
	agree("x-a: 1\n"+edited("100s", "100", "green", "1.10", "60}", `"60"}`), true)
	agree(edited("{key: pool, value: green, effect: NoExecute}", "pool=green:NoExecute", "{key: pool, effect: NoExecute}", "pool-"), true)

	for _, wrong := range [][]string{
		{"/v1", "/v2"}, {"name: drain", "name: Drain"}, {"until: 100s\n", ""}, {"100s", "soon"}, {"61s", "never"},
		{"NoExecute", "noexecute"}, {"green", "light green"}, {"pool", "a/b/c"}, {"60}", "1.5}"}, {"tolerations", "tolerate"},
		{"      name: web\n", ""}, {"at: 90s\n    ", ""}, {"green, effect: NoExecute}", "green}"}, {"  - at: 1s\n", "  - at: 1s\n    deleteNode: {}\n"},
	} {
		agree(edited(wrong...), false)
	}
}
