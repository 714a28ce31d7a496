package generate

import "math"

// The names that scenarios use, plainest first. Some keys contain others, for
// subjects that match by prefix or by suffix.
var (
	PodNames    = []string{"web", "db", "cache", "queue", "mail", "batch", "proxy", "search"}
	NodeNames   = []string{"worker", "worker-2", "worker-3", "worker-4", "worker-5"}
	TaintKeys   = []string{"drain", "repair", "drain-soon", "example.com/drain"}
	TaintValues = []string{"planned", "urgent"}
	// As text these sort in another order than as numbers.
	numericValues = []string{"5", "10", "200"}
)

// EdgeSeconds are the values of tolerationSeconds at which arithmetic goes wrong, plainest first.
var EdgeSeconds = []int64{
	0,
	-1,
	math.MaxInt64,
	1 << 31,      // negative as an int32
	1 << 32,      // zero as an int32
	9223372036,   // the most that fits a time.Duration
	9223372037,   // wraps to a negative time.Duration
	18446744074,  // wraps to a third of a second
	1 << 55,      // wraps to zero
	-9223372037,  // wraps to centuries
	-18446744014, // wraps to a minute
	math.MinInt64,
}
