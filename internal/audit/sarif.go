package audit

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evictcheck/evictcheck/internal/audit/manifest"
	"github.com/evictcheck/evictcheck/internal/infra/version"
	"github.com/evictcheck/evictcheck/internal/text/plain"
)

// The parts of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	// sarifResult without a rule is a notification.
	sarifResult struct {
		RuleID    string          `json:"ruleId,omitempty"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical sarifPhysical  `json:"physicalLocation"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
)

// WriteSARIF writes the warnings and notes for code scanning, and says what could not be read.
func (r Report) WriteSARIF(w io.Writer) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "evictcheck", Version: version.String()}
	for _, c := range checks {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{c.id, sarifText{c.summary}})
	}
	for _, f := range slices.Concat(r.Warnings, r.Notes) {
		level := "warning"
		if f.note {
			level = "note"
		}
		text := strings.Join(append([]string{f.Object.String() + ": " + f.Message + ".", "Fix: " + f.Fix + "."}, f.Commands...), "\n")
		location := sarifLocation{sarifPlace(f.place, f.Object), []sarifLogical{{f.Object.String(), "resource"}}}
		run.Results = append(run.Results, sarifResult{f.Check, level, sarifMessage(text), []sarifLocation{location}})
	}
	invocation := sarifInvocation{Successful: len(r.Problems)+len(r.Unread) == 0 && !r.Empty()}
	notify := func(level, text string, locations ...sarifLocation) {
		invocation.Notifications = append(invocation.Notifications, sarifResult{Level: level, Message: sarifMessage(text), Locations: locations})
	}
	for _, p := range r.Problems {
		notify("error", p.Message, sarifLocation{Physical: sarifPlace(p.place, manifest.Ref{})})
	}
	for _, resource := range r.Unread {
		notify("error", "not allowed to list "+resource)
	}
	for _, file := range r.PassedOver {
		if remedy := file.Reason.Remedy(); remedy != "" {
			notify("note", "not read: "+remedy, sarifLocation{Physical: sarifPlace(manifest.Place{File: file.File}, manifest.Ref{})})
		}
	}
	for _, u := range r.Unexamined {
		notify("warning", unexamined(u), sarifLocation{Physical: sarifPlace(u.Place, u.Object)})
	}
	run.Invocations = []sarifInvocation{invocation}
	return plain.WriteJSON(w, sarifLog{"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifEscapes keep text from being read as a placeholder or a link.
var sarifEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func sarifMessage(text string) sarifText { return sarifText{sarifEscapes.Replace(text)} }

// sarifPlace makes up a path for what is in no file, since GitHub refuses a whole upload for one result without a file and a line.
func sarifPlace(place manifest.Place, object manifest.Ref) sarifPhysical {
	var physical sarifPhysical
	switch place.File {
	case "":
		place.File = "cluster/" + strings.ReplaceAll(object.Kind+"/"+object.Path(), "..", "_")
	case manifest.Stdin:
		place.File = "stdin"
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(place.File))}
	if filepath.IsAbs(place.File) {
		uri.Scheme = "file"
	}
	physical.Artifact.URI, physical.Region.StartLine = uri.String(), max(place.Line, 1)
	return physical
}
