package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// patience is how many times the unchanged copy's CPU time a mutant may take. The player notices a hang only if virtual
// time stops, and not a loop that sleeps. A limit in real time would take a busy machine for a catch.
const patience = 3

//go:embed survivors.yaml
var survivorsFile []byte

// An explanation says why some mutants change nothing that the rule covers, or else what it would take to catch them.
type explanation struct {
	Mutants  []string `json:"mutants"`
	Harmless string   `json:"harmless"`
	Gap      string   `json:"gap"`
}

type outcome string

const (
	logOnly     outcome = "log-only"
	broken      outcome = "not compiling"
	caught      outcome = "caught"
	harmless    outcome = "harmless"
	gap         outcome = "known gap"
	unexplained outcome = "UNEXPLAINED"
)

func mutants(scratch string, playing []string, only string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	files, err := readEvictor()
	if err != nil {
		return err
	}
	all, err := mutate(scratch, files)
	if err != nil {
		return err
	}
	explained, err := readSurvivors(all)
	if err != nil {
		return err
	}
	if all = slices.DeleteFunc(all, func(m mutant) bool { return !chosen.MatchString(m.name) }); len(all) == 0 {
		return fmt.Errorf("-only: %q matches no mutant", only)
	}
	onlyReports := func(m mutant) bool { return m.onlyReports(files[m.file]) }
	control := mutant{name: "unchanged"}
	binary, compiled, err := build(scratch, files, append(slices.DeleteFunc(slices.Clone(all), onlyReports), control))
	if err != nil {
		return err
	}
	how, usual, err := play(binary, control, playing, 24*time.Hour)
	if how != "" || err != nil {
		return fmt.Errorf("a catch would mean nothing, since an unchanged copy does not pass: %w", cmp.Or(err, errors.New(how)))
	}

	var swapped, removed []outcome
	for _, m := range all {
		result, how := broken, ""
		if onlyReports(m) {
			result = logOnly
		} else if compiled[m.name] {
			// Survivors take most of the time, so one that is known to be harmless is spared the dear scenarios.
			plain := fmt.Sprint("-plain=", explained[m.name] == harmless)
			if how, _, err = play(binary, m, append(playing, plain), patience*usual+5*time.Second); err != nil {
				return err
			}
			if result = caught; how == "" {
				result = cmp.Or(explained[m.name], unexplained)
			} else if explained[m.name] != "" {
				how += fmt.Sprintf(" (listed as %s)", explained[m.name])
			}
		}
		fmt.Printf("%-13s  %-50s %s:%d  %s\n", result, m.name, m.file, files[m.file].positions.Line(m.from), how)
		if m.operator == removal {
			removed = append(removed, result)
		} else {
			swapped = append(swapped, result)
		}
	}
	both := slices.Concat(swapped, removed)
	fmt.Printf("\nGremlins: %s\nremovals: %s\nin all:   %s\n", tally(swapped), tally(removed), tally(both))
	if slices.Contains(both, unexplained) {
		return errors.New("teach the fuzzer to catch each unexplained survivor, or explain it in hack/yardsticks/survivors.yaml")
	}
	return nil
}

func readSurvivors(all []mutant) (map[string]outcome, error) {
	var list []explanation
	if err := yaml.UnmarshalStrict(survivorsFile, &list); err != nil {
		return nil, fmt.Errorf("survivors.yaml: %w", err)
	}
	explained := map[string]outcome{}
	for _, e := range list {
		if (e.Harmless == "") == (e.Gap == "") {
			return nil, fmt.Errorf("survivors.yaml: %v: want either harmless or gap", e.Mutants)
		}
		for _, name := range e.Mutants {
			if !slices.ContainsFunc(all, func(m mutant) bool { return m.name == name }) {
				return nil, fmt.Errorf("survivors.yaml: there is no mutant %s; has Kubernetes changed?", name)
			}
			if explained[name] = harmless; e.Gap != "" {
				explained[name] = gap
			}
		}
	}
	return explained, nil
}

var catch = regexp.MustCompile(`(?m)(caught: |^panic: |^fatal error: ).{0,160}`)

// play gives a mutant a process of its own, which it may crash. It returns how the mutant was caught, or "", and its CPU time.
func play(binary string, m mutant, playing []string, limit time.Duration) (how string, spent time.Duration, err error) {
	script := fmt.Sprintf(`ulimit -t %.0f && exec "$@"`, limit.Seconds()+2)
	cmd := exec.Command("sh", append([]string{"-c", script, "sh", binary, "-mutant=" + m.name}, playing...)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState != nil {
		spent = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	switch {
	case err == nil:
		return "", spent, nil
	case catch.Match(out):
		return strings.TrimPrefix(string(catch.Find(out)), "caught: "), spent, nil
	case spent > limit:
		return "it ran out of CPU time", spent, nil
	}
	return "", spent, fmt.Errorf("%s: %w\n%s", m.name, err, out)
}

func tally(outcomes []outcome) string {
	n := map[outcome]int{}
	for _, o := range outcomes {
		n[o]++
	}
	matter := n[caught] + n[gap] + n[unexplained]
	return fmt.Sprintf("%d made, %d not compiling, %d log-only, %d caught, %d harmless, %d real survivors; %.1f%% of the %d that matter are caught",
		len(outcomes), n[broken], n[logOnly], n[caught], n[harmless], matter-n[caught], 100*float64(n[caught])/float64(max(matter, 1)), matter)
}
