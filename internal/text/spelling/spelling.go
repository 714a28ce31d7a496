// Package spelling finds the word that a slip of the hand was meant to be.
package spelling

import "strings"

// longestWord bounds the work on a hostile input.
const longestWord = 512

// Closest returns the choice that word most resembles, or "" if none is near.
func Closest(word string, choices []string) string {
	if word == "" || len(word) > longestWord {
		return ""
	}
	best, bound := "", min(len(word)/4+1, 3)+1
	for _, choice := range choices {
		if max(len(word)-len(choice), len(choice)-len(word)) >= bound {
			continue
		}
		if d := editDistance(strings.ToLower(word), strings.ToLower(choice)); d < bound && d < len(word) {
			best, bound = choice, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(above[j+1]+1, row[j]+1, above[j]+cost)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
