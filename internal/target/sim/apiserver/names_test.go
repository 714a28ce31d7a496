package apiserver

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

func TestPlainNamesAreValid(t *testing.T) {
	if !plainName("node.kubernetes.io/not-ready") || !plainValue("") {
		t.Error("the usual names take the slow way")
	}
	names := []string{"", strings.Repeat("a", 63), strings.Repeat("a", 64)}
	for i := 0; i < len(names); i++ {
		s := names[i]
		if plainValue(s) && len(content.IsLabelValue(s)) > 0 || plainName(s) && len(content.IsLabelKey(s)) > 0 {
			t.Fatalf("%q passes, but the API refuses it", s)
		}
		if len(s) < 6 {
			for _, c := range "a0.-/_A" {
				names = append(names, s+string(c))
			}
		}
	}
}
