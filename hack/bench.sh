#!/bin/sh
# Runs BenchmarkSim of this checkout and of an earlier commit by turns, and compares their best rounds.
# The commit is by default the last release. ROUNDS and SCENARIOS say how much is played.
set -eu
cd "$(dirname "$0")/.."
base=${1:-$(git describe --tags --abbrev=0 2>/dev/null || echo 6b5841b)}
rounds=${ROUNDS:-3}
scenarios=${SCENARIOS:-4000}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source"
git archive -o "$work/source.tar" "$base"
tar -C "$work/source" -xf "$work/source.tar"
go test -C "$work/source" -vet=off -c -o "$work/base" ./fuzz
go test -vet=off -c -o "$work/this" ./fuzz

# play takes a build, a benchmark, a number of scenarios and one of cores.
play() {
	if ! "$work/$1" -test.run '^$' -test.bench "Sim/^$2\$" -test.benchtime "$3x" -test.cpu "$4" >"$work/output"; then
		cat "$work/output" >&2
		exit 1
	fi
	awk -v name="$1 $2 $4" '/ns\/op/ { print name, $3 }' "$work/output" >>"$work/times"
}

for round in $(seq "$rounds"); do
	echo "round $round of $rounds" >&2
	for cores in 1 2; do
		play base per-start=250 "$scenarios" $cores
		play this per-start=250 "$scenarios" $cores
	done
	play base per-start=1 $((scenarios / 8)) 1
	play this per-start=1 $((scenarios / 8)) 1
	play this failed-node-and-workload $((scenarios / 16)) 1
	play this as-generated $((scenarios / 2)) 1
done

awk -v base="$base" '
	function speed(build, name, cores) { return 1e9 / best[build, name, cores] }
	function compare(title, name, cores) {
		printf "%-34s %8.0f %8.0f %7.2f\n", title, speed("base", name, cores), speed("this", name, cores), speed("this", name, cores) / speed("base", name, cores)
	}
	function cost(title, name) {
		printf "%-34s %8s %8.0f    costs %.1f plain ones\n", title, "", speed("this", name, 1), speed("this", plain, 1) / speed("this", name, 1)
	}
	!(($1, $2, $3) in best) || $4 < best[$1, $2, $3] { best[$1, $2, $3] = $4 }
	END {
		plain = "per-start=250"
		printf "%-34s %8s %8s %7s\n", "scenarios a second", base, "this", "ratio"
		compare("plain, one core", plain, 1)
		compare("plain, two cores", plain, 2)
		compare("plain, with a start for each", "per-start=1", 1)
		cost("a failed node and a workload", "failed-node-and-workload")
		cost("as generated", "as-generated")
		printf "%-34s %8.2f %8.2f\n", "two cores against one", speed("base", plain, 2) / speed("base", plain, 1), speed("this", plain, 2) / speed("this", plain, 1)
	}' "$work/times"
