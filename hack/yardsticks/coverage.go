package main

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

var goals = []struct {
	controller string
	percent    float64
}{{"tainteviction", 90}, {"devicetainteviction", 90}, {"nodelifecycle", 80}}

func coverage(scratch string, playing []string) error {
	var packages []string
	for _, goal := range goals {
		packages = append(packages, controllers+goal.controller)
	}
	file := filepath.Join(scratch, "cover.out")
	_, err := goIn(".", append([]string{
		"test", "-vet=off", "-timeout=0", "-coverpkg=" + strings.Join(packages, ","), "-coverprofile=" + file, "./" + player, "-coverage",
	}, playing...)...)
	// A scenario that fails leaves a profile all the same.
	problems := []error{err}
	profile, err := os.ReadFile(file)
	if err != nil {
		return errors.Join(append(problems, err)...)
	}
	var summary string
	for _, goal := range goals {
		covered, total, err := listUncovered(controllers+goal.controller, string(profile))
		if err != nil {
			return errors.Join(append(problems, err)...)
		}
		percent := 100 * float64(covered) / float64(total)
		summary += fmt.Sprintf("%-20s %.1f%% (%d of %d statements), goal %.0f%%\n", goal.controller, percent, covered, total, goal.percent)
		if percent < goal.percent {
			problems = append(problems, fmt.Errorf("%s is below its goal", goal.controller))
		}
	}
	fmt.Print("\n", summary)
	return errors.Join(problems...)
}

// listUncovered prints the lines of a package that never ran, by function, and counts its statements.
func listUncovered(pkg, profile string) (covered, total int, err error) {
	dir, err := goIn(".", "list", "-f={{.Dir}}", pkg)
	if err != nil {
		return 0, 0, err
	}
	var heading string
	for row := range strings.Lines(profile) {
		file, block, _ := strings.Cut(row, ":")
		if path.Dir(file) != pkg {
			continue
		}
		var first, column, last, statements, runs int
		if _, err := fmt.Sscanf(block, "%d.%d,%d.%d %d %d", &first, &column, &last, new(int), &statements, &runs); err != nil {
			return 0, 0, fmt.Errorf("profile row %q: %w", row, err)
		}
		if total += statements; runs > 0 || statements == 0 {
			covered += statements
			continue
		}
		s, err := readSource(filepath.Join(dir, path.Base(file)))
		if err != nil {
			return 0, 0, err
		}
		if next := strings.TrimPrefix(file, controllers) + " " + s.function(s.at(first, column)); next != heading {
			heading = next
			fmt.Print("\n", heading, ":")
		}
		fmt.Printf(" %d-%d", first, last)
	}
	if total == 0 {
		return 0, 0, fmt.Errorf("the profile has nothing on %s", pkg)
	}
	fmt.Println()
	return covered, total, nil
}
