package apiserver

import (
	"runtime"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiversion "k8s.io/apimachinery/pkg/version"
)

// discover returns the document at a discovery path, or nil. It has the
// unaggregated form, which every client falls back on.
func (s *Server) discover(path string) any {
	switch path = strings.TrimSuffix(path, "/"); path {
	case "/version":
		numbers := strings.Split(Version()[1:], ".")
		return apiversion.Info{Major: numbers[0], Minor: numbers[1], GitVersion: Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	case "/api":
		return metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}
	case "/apis":
		return s.groupList()
	}
	list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList", APIVersion: "v1"}}
	for _, r := range s.resources {
		if version := r.kind.GroupVersion(); path == versionPath(version) {
			list.GroupVersion = version.String()
			list.APIResources = append(list.APIResources, r.describe()...)
		}
	}
	if list.APIResources == nil {
		return nil
	}
	return list
}

func versionPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

func (s *Server) groupList() metav1.APIGroupList {
	list := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{Kind: "APIGroupList", APIVersion: "v1"}}
	for _, r := range s.resources {
		if r.kind.Group == "" {
			continue
		}
		i := slices.IndexFunc(list.Groups, func(g metav1.APIGroup) bool { return g.Name == r.kind.Group })
		if i < 0 {
			i, list.Groups = len(list.Groups), append(list.Groups, metav1.APIGroup{Name: r.kind.Group})
		}
		group := &list.Groups[i]
		if version := (metav1.GroupVersionForDiscovery{GroupVersion: r.kind.GroupVersion().String(), Version: r.kind.Version}); !slices.Contains(group.Versions, version) {
			group.Versions = append(group.Versions, version)
			slices.SortFunc(group.Versions, func(a, b metav1.GroupVersionForDiscovery) int {
				return apiversion.CompareKubeAwareVersionStrings(b.Version, a.Version)
			})
			group.PreferredVersion = group.Versions[0]
		}
	}
	return list
}

func (r *resource) describe() []metav1.APIResource {
	main := metav1.APIResource{
		Name: r.plural, SingularName: strings.ToLower(r.kind.Kind), Namespaced: r.namespaced, Kind: r.kind.Kind,
		Verbs: []string{"get", "list", "watch"},
	}
	if !r.readOnly {
		main.Verbs = append(main.Verbs, "create", "update", "patch", "delete")
	}
	described := []metav1.APIResource{main}
	for _, name := range r.subresources {
		sub := metav1.APIResource{Name: r.plural + "/" + name, Namespaced: r.namespaced, Verbs: []string{"create"}}
		switch name {
		case "status":
			sub.Kind, sub.Verbs = r.kind.Kind, []string{"get", "update", "patch"}
		case "binding":
			sub.Kind = "Binding"
		case "eviction":
			sub.Group, sub.Version, sub.Kind = "policy", "v1", "Eviction"
		}
		described = append(described, sub)
	}
	return described
}
