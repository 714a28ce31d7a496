package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is what reports call standard input.
const Stdin = "<stdin>"

// ReadPaths reads files, stdin for "-", and the YAML and JSON files under
// folders. Its error lists all that is wrong with what was named; what is wrong
// under a folder goes in Problems.
func (r *Reader) ReadPaths(paths []string, stdin io.Reader) error {
	var errs []error
	var folders []string
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == "-":
			errs = append(errs, r.Read(Stdin, stdin))
		case err != nil:
			errs = append(errs, err)
		case info.IsDir():
			folders = append(folders, path)
		default:
			errs = append(errs, Join(r.readFile(path, true)))
		}
	}
	// Links wait their turn, so that a file which is also in the tree goes by its own name.
	for queue := folders; len(queue) > 0; queue = queue[1:] {
		queue = append(queue, r.search(queue[0])...)
	}
	if err := errors.Join(errs...); err != nil {
		return errors.Join(err, Join(r.Problems))
	}
	// A pipe from a command that failed must not look like a clean bill of health.
	if r.Counts == (Counts{}) && len(r.Unexamined) == 0 {
		return cmp.Or(Join(r.Problems), r.nothingRead())
	}
	return nil
}

func (r *Reader) nothingRead() error {
	const nothing = "the input has no Kubernetes object"
	for _, reason := range []Reason{Unrendered, Patch} {
		if slices.ContainsFunc(r.PassedOver, func(p PassedOver) bool { return p.Reason == reason }) {
			return fmt.Errorf("%s as it stands; %s", nothing, reason.Remedy())
		}
	}
	return errors.New(nothing + " that can be audited: it takes manifests, or what \"kubectl get -o json\" prints of nodes, pods and workloads")
}

// Remedy says how to audit what was passed over for this reason, if there is a way.
func (r Reason) Remedy() string {
	switch r {
	case Unrendered:
		return `pipe in what is rendered, as with "helm template CHART | evictcheck audit"`
	case Patch:
		return `pipe in what is built, with "kubectl kustomize DIR | evictcheck audit"`
	}
	return ""
}

// search reads what is at path, and returns the links below it.
func (r *Reader) search(path string) (links []string) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		if extension := strings.ToLower(filepath.Ext(path)); !slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			if err == nil && info.Mode().IsRegular() && mayBeTemplate(path, extension) {
				r.noteTemplate(path)
			}
			return nil
		}
		if errors.Is(err, fs.ErrPermission) || err == nil && info.Mode().IsRegular() {
			r.Problems = append(r.Problems, r.readFile(path, false)...)
		} else { // a link that leads nowhere, or a pipe
			r.PassedOver = append(r.PassedOver, PassedOver{path, NotAnObject})
		}
		return nil
	}
	if !r.firstVisit(path) {
		return nil
	}
	children, err := os.ReadDir(path)
	if err != nil {
		r.Problems = append(r.Problems, unreadable(path, err))
	}
	for _, entry := range children {
		switch child := filepath.Join(path, entry.Name()); {
		case entry.Name() == ".git":
		case entry.Type()&fs.ModeSymlink != 0:
			links = append(links, child)
		default:
			links = append(links, r.search(child)...)
		}
	}
	return links
}

func (r *Reader) firstVisit(path string) bool {
	absolute, err := filepath.Abs(path)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil { // such as the pipe behind <(command)
		return true
	}
	if r.visited == nil {
		r.visited = map[string]bool{}
	}
	first := !r.visited[absolute]
	r.visited[absolute] = true
	return first
}

func (r *Reader) readFile(path string, chosen bool) []Problem {
	if !r.firstVisit(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return []Problem{unreadable(path, err)}
	}
	defer file.Close()
	in := &input{Reader: r, name: path, chosen: chosen}
	return in.read(file)
}

func unreadable(path string, err error) Problem {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return Problem{Place{File: path}, err}
}
