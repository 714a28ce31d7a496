package apiserver

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"pgregory.net/rapid"
)

func TestPlainNamesAreValid(t *testing.T) {
	if !plainName("node.kubernetes.io/not-ready") || !plainValue("") {
		t.Error("the usual names take the slow way")
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, s := range rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("aa0.-/_A"))), 100, 100).Draw(t, "names") {
			if plainValue(s) && len(content.IsLabelValue(s)) > 0 || plainName(s) && len(content.IsLabelKey(s)) > 0 {
				t.Fatalf("%q passes, but the API refuses it", s)
			}
		}
	})
}
