package apiserver

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The API's checks of names are regular expressions, which would cost more than
// the rest of a write. The plain functions pass the usual names without them;
// whatever they do not pass goes to the real check.

// plainValue reports whether s is surely a valid label value.
func plainValue(s string) bool {
	for i := range len(s) {
		c := s[i]
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' {
			continue
		}
		if c != '-' && c != '.' || i == 0 || i == len(s)-1 || s[i-1] == '-' || s[i-1] == '.' {
			return false
		}
	}
	return len(s) <= content.LabelValueMaxLength
}

// plainName reports whether s is surely a valid label key.
func plainName(s string) bool {
	prefix, name, prefixed := strings.Cut(s, "/")
	return prefix != "" && plainValue(prefix) && (!prefixed || name != "" && plainValue(name))
}

// item is a place in a list. Its path is made only for a problem.
type item struct {
	list  *field.Path
	index int
}

func (i item) child(name string) *field.Path { return i.list.Index(i.index).Child(name) }

// validateKeyValue checks a taint's or a toleration's key and value.
func validateKeyValue(key, value string, path item) field.ErrorList {
	var problems field.ErrorList
	if key != "" && !plainName(key) {
		problems = metavalidation.ValidateLabelName(key, path.child("key"))
	}
	if !plainValue(value) {
		for _, problem := range content.IsLabelValue(value) {
			problems = append(problems, field.Invalid(path.child("value"), value, problem))
		}
	}
	return problems
}
