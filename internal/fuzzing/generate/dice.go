package generate

import "pgregory.net/rapid"

// dice makes choices from rapid's draws. A draw of zero gives the first
// choice, so the plainest one is always listed first.
type dice struct{ t *rapid.T }

var anyUint32 = rapid.Uint32()

// below returns a number from 0 to n-1. rapid favours small draws, which would
// swamp the weights here; multiplying by the golden ratio spreads them out.
func (d dice) below(n int) int {
	spread := anyUint32.Draw(d.t, "choice") * 0x9e3779b9
	return int(uint64(spread) * uint64(n) >> 32)
}

// permille returns a number from 0 to 999, for chances that are too small for one of rapid's lumpy draws. Draws of zero give 999.
func (d dice) permille() int { return 999 - (d.below(1000)+d.below(1000)+d.below(1000))%1000 }

func (d dice) between(low, high int) int { return low + d.below(high-low+1) }

func (d dice) chance(percent int) bool { return d.below(100) >= 100-percent }

func oneOf[T any](d dice, choices ...T) T { return choices[d.below(len(choices))] }
