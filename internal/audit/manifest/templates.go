package manifest

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/text/textfile"
)

// This file is about text that stands for manifests, and is none.

var templateExtensions = strings.Fields(".j2 .jinja .jinja2 .tpl .tmpl .gotmpl .template .erb .tftpl .jsonnet .libsonnet .cue .tf")

// mayBeTemplate also takes in a name such as web.yaml.in.
func mayBeTemplate(file, extension string) bool {
	inner := strings.ToLower(filepath.Ext(file[:len(file)-len(filepath.Ext(file))]))
	return slices.Contains(templateExtensions, extension) || inner == ".yaml" || inner == ".yml"
}

// noteTemplate counts a file that would give pods once it was rendered.
func (r *Reader) noteTemplate(name string) {
	if !r.firstVisit(name) {
		return
	}
	file, err := os.Open(name)
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(textfile.NewReader(file), maxObjectBytes))
	}
	if tolerant := tolerationsField.Match(text); err != nil || tolerant || podSpecField.Match(text) {
		r.passOver(name, Unrendered, tolerant)
	}
}

// helmSource begins the line that Helm puts above each document.
var helmSource = []byte("# Source: ")

// templatePath finds a template from the working folder. Helm begins its path with the chart's name, wherever the chart is.
func templatePath(source string) string {
	_, withinChart, _ := strings.Cut(source, "/")
	for _, file := range []string{source, path.Join("charts", source), path.Join("helm", source), path.Join("deploy", source), withinChart} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return source
}

var (
	described = regexp.MustCompile(`(?m)^Name:[ \t]+\S+[ \t]*\r?\n(Namespace|Roles|Labels|Selector|Priority|CreationTimestamp):`)
	tabulated = regexp.MustCompile(`(?m)^(NAMESPACE\s+)?NAME\s+(READY|STATUS|DESIRED)\s`)
)

// printedForPeople returns the way out if the text is what kubectl prints by default.
func printedForPeople(head []byte) error {
	const remedy = `, which leaves out what an audit needs; use "kubectl get nodes,pods -A -o json | evictcheck audit", or "evictcheck audit --cluster"`
	switch {
	case described.Match(head):
		return errors.New(`this is what "kubectl describe" prints` + remedy)
	case tabulated.Match(head):
		return errors.New(`this is the table that "kubectl get" prints` + remedy)
	}
	return nil
}
