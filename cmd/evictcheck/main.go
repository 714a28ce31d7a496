// Command evictcheck checks that pods are evicted when their tolerations say, and only then.
package main

import (
	"os"

	"github.com/evictcheck/evictcheck/internal/cli"
	_ "github.com/evictcheck/evictcheck/internal/cli/writable" // advice in place of a dependency's panic
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
