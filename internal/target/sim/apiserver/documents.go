package apiserver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/evictcheck/evictcheck/internal/text/textfile"
)

// document is an object in a file.
type document struct {
	*unstructured.Unstructured
	place string
}

func readDocuments(paths []string) (all []document, _ error) {
	var problems []error
	for _, path := range paths {
		before := len(all) + len(problems)
		files, err := filesAt(path)
		if err != nil {
			problems = append(problems, err)
		}
		for _, file := range files {
			documents, err := readFile(file)
			if all = append(all, documents...); err != nil {
				problems = append(problems, err)
			}
		}
		if len(all)+len(problems) == before {
			problems = append(problems, fmt.Errorf("%s: no objects found; of a folder, only the .yaml, .yml and .json files directly in it are read", path))
		}
	}
	return all, errors.Join(problems...)
}

// filesAt leaves out subfolders, as kubectl does: beside manifests they often hold patches, which are not whole objects.
func filesAt(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // Opening it gives the error.
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func readFile(path string) (documents []document, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := yaml.NewYAMLOrJSONDecoder(textfile.NewReader(file), 4096)
	for n := 1; ; n++ {
		place := fmt.Sprintf("%s: document %d", path, n)
		var raw runtime.RawExtension // Decoding straight into a map would make every integer a float.
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		obj := &unstructured.Unstructured{}
		switch {
		case raw.Raw == nil: // It has nothing but comments.
		case utiljson.Unmarshal(raw.Raw, &obj.Object) != nil:
			return nil, fmt.Errorf("%s: not a Kubernetes object", place)
		case obj.IsList() && strings.HasSuffix(obj.GetKind(), "List"):
			for i, item := range obj.Object["items"].([]any) {
				content, _ := item.(map[string]any) // Anything else is refused for its lack of a kind.
				documents = append(documents, document{&unstructured.Unstructured{Object: content}, fmt.Sprintf("%s, item %d", place, i+1)})
			}
		default:
			documents = append(documents, document{obj, place})
		}
	}
}
