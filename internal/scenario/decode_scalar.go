package scenario

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// text returns a scalar as it was typed, whatever type YAML would guess: no,
// true and 1.10 stay as they are. Like the other readers here, it takes nil for "absent".
func (d *decoder) text(n *yaml.Node, name string) string {
	if n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode || isNull(n) {
		d.fail(n, "%s must be a single value, not %s", name, describe(n))
		return ""
	}
	return n.Value
}

// texts reads a list of scalars, or one that stands alone.
func (d *decoder) texts(n *yaml.Node, name string) []string {
	var texts []string
	for _, item := range oneOrMany(n) {
		texts = append(texts, d.text(item, "each of "+name))
	}
	return texts
}

func (d *decoder) boolean(n *yaml.Node, name string) bool {
	value, ok := parseBool(d.text(n, name))
	if !ok && n != nil && !d.broken[n] {
		d.fail(n, "%s must be true or false, not %s", name, describe(n))
	}
	return value
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

var (
	decimal = regexp.MustCompile(`^[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?$`)
	// A space beside a unit is harmless; one between digits is not.
	spacedUnit = regexp.MustCompile(` *([a-zµ]+) *`)
)

// integer reads a whole number that fits the given number of bits, quoted or not.
func (d *decoder) integer(n *yaml.Node, name string, bits int) int64 {
	text := strings.TrimSpace(d.text(n, name))
	if n == nil || n.Kind != yaml.ScalarNode {
		return 0
	}
	number := new(big.Rat)
	if decimal.MatchString(text) {
		number.SetString(text)
	} else if span, ok := parseDuration(text); ok && name == "tolerationSeconds" {
		d.fail(n, "%s is a number without a unit, not %s; write %d", name, quote(text), span/time.Second)
		return 0
	}
	if !decimal.MatchString(text) || !number.IsInt() {
		d.fail(n, "%s must be a whole number in plain digits, not %s", name, quote(text))
		return 0
	}
	value, err := strconv.ParseInt(number.Num().String(), 10, bits)
	if err != nil {
		d.fail(n, "%s %s does not fit in %d bits; the nearest that does is %d", name, text, bits, value)
	} else if octal, err := strconv.ParseInt(text, 0, 64); err == nil && octal != value {
		d.fail(n, "%s %s is ambiguous, since kubectl reads a leading zero as octal; write %d or %d", name, text, value, octal)
	}
	return value
}

// duration reads a time such as 90s or 1m30s, or a bare number of seconds.
func (d *decoder) duration(n *yaml.Node, name string) (time.Duration, bool) {
	text := d.text(n, name)
	if n == nil || n.Kind != yaml.ScalarNode {
		return 0, false
	}
	span, ok := parseDuration(text)
	if ok {
		return span, true
	}
	fix := "write it like 90s, 1m30s, 500ms or 90; the largest unit is h"
	if _, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))]); err == nil {
		fix = "times are offsets from the scenario's start, such as 5s or -1h"
	} else if decimal.MatchString(strings.TrimRight(text, "hms")) {
		fix = "it is out of range"
	}
	d.fail(n, "%s %s is not a valid time; %s", name, quote(text), fix)
	return 0, false
}

func parseDuration(text string) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	if decimal.MatchString(text) {
		seconds, _ := new(big.Rat).SetString(text)
		text = seconds.FloatString(9) + "s"
	} else if strings.Contains(text, " ") {
		text = spacedUnit.ReplaceAllString(text, "$1")
	}
	span, err := time.ParseDuration(text)
	return span, err == nil
}

// formatDuration writes 1h where Go would write 1h0m0s.
func formatDuration(span time.Duration) string {
	text := span.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
