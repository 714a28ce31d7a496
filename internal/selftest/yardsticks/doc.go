// Package yardsticks measures the generator by what nobody here chose: how much of Kubernetes' controllers its
// scenarios run, and how many mechanical mutants of the taint evictor they catch. Its tests are long, and run only under
// `make yardstick-coverage` and `make yardstick-mutants`.
package yardsticks
