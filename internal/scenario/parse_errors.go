package scenario

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// slips are the usual causes of a syntax error. Each pattern's group is the place.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^[ -]*(\t)`), "the line is indented with a tab, which YAML forbids; use spaces"},
	{regexp.MustCompile("^(```)"), "this is a Markdown fence, not YAML; remove the line"},
	{regexp.MustCompile(`^[ -]*\w+:(\x{A0})`), "a no-break space follows the colon, as web pages copy them; use a plain space"},
	{regexp.MustCompile(`^ *\w+(:)[\w./-]+\s*$`), "put a space after the colon"},
}

// syntaxError reports every slip of the kind that stopped the parser, or else its own words.
func (d *decoder) syntaxError(text string, err error) {
	lines := strings.SplitAfter(text, "\n")
	number := errorLine(lines, len(text), err)
	// A slip may come to light only on the next line. In JSON none of them is one.
	suspects := lines[max(number-2, 0):number]
	for _, slip := range slips {
		if !slices.ContainsFunc(suspects, slip.pattern.MatchString) || strings.HasPrefix(strings.TrimSpace(text), "{") {
			continue
		}
		for i, line := range lines {
			if match := slip.pattern.FindStringSubmatchIndex(line); match != nil {
				d.failAt(i+1, utf8.RuneCountInString(line[:match[2]])+1, slip.message)
			}
		}
		return
	}
	line := lines[number-1]
	cause := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	d.failAt(number, len(line)-len(strings.TrimLeft(line, " \t-"))+1, explainSyntax(cause))
}

// errorLine finds the first line by which the text is wrong. The parser's own
// number is often that of the enclosing block, and sometimes there is none.
func errorLine(lines []string, size int, err error) int {
	const worthSearching = 64 << 10
	if size > worthSearching {
		number := 1
		if match := yamlErrorPrefix.FindStringSubmatch(err.Error()); match != nil {
			number, _ = strconv.Atoi(match[1])
		}
		return min(max(number, 1), len(lines))
	}
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, early := parseYAML(strings.Join(lines[:i+1], ""))
		return early != nil && early.Error() == err.Error()
	})
}

func explainSyntax(cause string) string {
	fix := "check the indentation, and that every field is written \"name: value\""
	switch {
	case strings.Contains(cause, "max depth"):
		return tooDeep
	case strings.Contains(cause, "unknown anchor"):
		cause, fix = "unknown anchor", "define it with &name before *name uses it, or quote a value that starts with *"
	case strings.Contains(cause, "mapping values are not allowed"):
		fix = "check the indentation, and quote a value that contains \": \""
	case strings.Contains(cause, "expected ',' or"), strings.Contains(cause, "expected node content"):
		fix = "look for a missing comma or closing bracket"
	case strings.Contains(cause, "end of stream"), strings.Contains(cause, "document indicator"):
		fix = "look for a missing closing quote"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "escape"):
		fix = "put the value in single quotes"
	}
	return "invalid YAML: " + cause + "; " + fix
}
