package apiserver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/evictcheck/evictcheck/internal/target/sim/apiserver"
)

const zoneDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: zones.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Zone, plural: zones}
  versions:
  - {name: v1beta1, served: true}
  - {name: v1, served: true, storage: true, subresources: {status: {}}, selectableFields: [{jsonPath: .spec.size}]}
`

const zone = `{"apiVersion": "example.com/v1", "kind": "Zone", "metadata": {"name": "a", "uid": "old", "resourceVersion": "9"},
	"spec": {"size": 9007199254740993}, "status": {"up": true}}`

func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// withZones runs test on two servers at once, which share their manifests.
func withZones(t *testing.T, test func(c *connected, zones func(version string) dynamic.ResourceInterface)) {
	manifests, err := apiserver.ReadManifests(folderOf(t, map[string]string{
		"a.json": "\uFEFF" + zone, "b.yml": "# zones\n---" + zoneDefinition + "---\n", "README.md": "not read",
		"c.yaml": `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {k: v}}
- {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {k: v}}}`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"one", "other"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				c := &connected{}
				c.server = apiserver.New(apiserver.Options{Install: manifests, Unsupported: func(err *apiserver.UnsupportedError) { c.note("lacks %s", err.Lacks) }})
				c.connection, c.session = c.server.Connect(), &session{t: t, ctx: t.Context(), client: c.server.Client()}
				test(c, func(version string) dynamic.ResourceInterface {
					return dynamic.NewForConfigOrDie(c.connection.Config()).Resource(schema.GroupVersionResource{Group: "example.com", Version: version, Resource: "zones"})
				})
			})
		})
	}
}

func (s *session) noteZone(zone *unstructured.Unstructured, err error) {
	if err != nil {
		s.outcome("zone", err)
	} else {
		s.note("%s #%d %v %v", zone.GetAPIVersion(), zone.GetGeneration(), zone.Object["spec"], zone.Object["status"])
	}
}

func TestInstalledObjects(t *testing.T) {
	withZones(t, func(c *connected, zones func(string) dynamic.ResourceInterface) {
		c.noteZone(zones("v1").Get(c.ctx, "a", metav1.GetOptions{}))
		list, err := zones("v1beta1").List(c.ctx, metav1.ListOptions{})
		c.must(err)
		c.noteZone(&list.Items[0], nil)
		settings, err := c.client.CoreV1().ConfigMaps("default").Get(c.ctx, "settings", metav1.GetOptions{})
		c.must(err)
		namespace, err := c.client.CoreV1().Namespaces().Get(c.ctx, "default", metav1.GetOptions{})
		c.must(err)
		c.note("%s %s", settings.Data["k"], namespace.Labels["k"])
		groups, _, err := c.client.Discovery().ServerGroupsAndResources()
		c.must(err)
		c.note("%v", groups[len(groups)-1].Versions)
		definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
		c.noteCount("definitions")(metadata.NewForConfigOrDie(c.connection.Config()).Resource(definitions).List(c.ctx, metav1.ListOptions{}))
		c.expect("example.com/v1 #1 map[size:9007199254740993] map[up:true]", "example.com/v1beta1 #1 map[size:9007199254740993] map[up:true]",
			"v v", "[{example.com/v1 v1} {example.com/v1beta1 v1beta1}]", "definitions: 1")
	})
}

func TestWritingCustomObjects(t *testing.T) {
	withZones(t, func(c *connected, zones func(string) dynamic.ResourceInterface) {
		patch := func(version string, kind types.PatchType, patch string, subresource ...string) {
			c.noteZone(zones(version).Patch(c.ctx, "a", kind, []byte(patch), metav1.PatchOptions{}, subresource...))
		}
		patch("v1", types.MergePatchType, `{"spec":{"size":1},"status":{"up":false}}`)
		patch("v1", types.MergePatchType, `{"spec":{"size":2},"status":{"up":false}}`, "status")
		patch("v1beta1", types.JSONPatchType, `[{"op":"remove","path":"/status"}]`)
		patch("v1", types.StrategicMergePatchType, `{}`)
		patch("v1", types.MergePatchType, `{"metadata":{"labels":{"k":1}}}`)
		patch("v1", types.ApplyYAMLPatchType, `{}`)
		for _, selector := range []string{"spec.size=1", "spec.size=2", "spec.other=1"} {
			c.noteCount(selector)(zones("v1").List(c.ctx, metav1.ListOptions{FieldSelector: selector}))
		}
		zone, err := zones("v1").Get(c.ctx, "a", metav1.GetOptions{})
		c.must(err)
		same, err := zones("v1").Update(c.ctx, zone, metav1.UpdateOptions{})
		c.must(err)
		c.note("unchanged: %t", same.GetResourceVersion() == zone.GetResourceVersion())
		zone.SetResourceVersion("")
		c.noteZone(zones("v1").Update(c.ctx, zone, metav1.UpdateOptions{}))
		c.expect("example.com/v1 #2 map[size:1] map[up:true]", "example.com/v1 #2 map[size:1] map[up:false]", "example.com/v1beta1 #3 map[size:1] <nil>",
			"zone: UnsupportedMediaType", "zone: BadRequest", "lacks server-side apply of custom resources", "zone: ",
			"spec.size=1: 1", "spec.size=2: 0", "spec.other=1: BadRequest", "unchanged: true", "zone: Invalid")
	})
}

func TestCustomObjectsOwnAndAreOwned(t *testing.T) {
	withZones(t, func(c *connected, zones func(string) dynamic.ResourceInterface) {
		ownedBy := func(owner *unstructured.Unstructured, err error) []metav1.OwnerReference {
			c.must(err)
			return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
		}
		child := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Zone"}}
		child.SetName("b")
		child.SetOwnerReferences(ownedBy(zones("v1").Get(c.ctx, "a", metav1.GetOptions{})))
		maps := c.client.CoreV1().ConfigMaps("kube-system")
		owners := ownedBy(zones("v1").Create(c.ctx, child, metav1.CreateOptions{}))
		c.must(errorOf(maps.Create(c.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "c", OwnerReferences: owners}}, metav1.CreateOptions{})))
		c.must(zones("v1beta1").Delete(c.ctx, "a", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
		c.noteCount("zones")(zones("v1").List(c.ctx, metav1.ListOptions{}))
		c.noteCount("config maps")(maps.List(c.ctx, metav1.ListOptions{}))
		c.expect("zones: 0", "config maps: 0")
	})
}

func TestBadManifestsAreNamed(t *testing.T) {
	const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	for text, want := range map[string]string{
		"# nothing":                             "no objects found",
		settings + "---\na: [":                  "document 2: error converting YAML to JSON",
		"- a":                                   "document 1: not a Kubernetes object",
		"resources: []":                         "document 1: apiVersion, kind and metadata.name are required",
		"kind: List\nitems: [1]":                "document 1, item 1: apiVersion, kind and metadata.name are required",
		settings + "dat: {}":                    `document 1: strict decoding error: unknown field "dat"`,
		settings + "data: {k: 1}":               "document 1: the body is not a ConfigMap: json: cannot unmarshal number into Go struct field ConfigMap.data",
		settings + "---\n" + settings:           `document 2: configmaps "a" already exists`,
		zone:                                    "document 1: the simulated API server does not serve Zone in example.com/v1",
		zoneDefinition + "---" + zoneDefinition: "document 2: zones.example.com is already defined",
		strings.Replace(zoneDefinition, "Cluster", "cluster", 1):                                                  `document 1: spec.scope is "cluster"`,
		strings.Replace(zoneDefinition, "name: zones", "name: z", 1):                                              `document 1: metadata.name is "z.example.com"`,
		zoneDefinition + "  conversion: {strategy: Webhook}\n---\n" + strings.Replace(zone, "/v1", "/v1beta1", 1): "document 2: the simulated API server does not serve Zone in example.com/v1beta1",
	} {
		path := filepath.Join(folderOf(t, map[string]string{"a.yaml": text}), "a.yaml")
		if _, err := apiserver.ReadManifests(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	if _, err := apiserver.ReadManifests("absent"); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("a missing file gave %v", err)
	}
}
