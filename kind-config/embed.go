// Package kindconfig holds the cluster files that the kind target starts from.
package kindconfig

import "embed"

// FS holds each cluster file under its own name.
//
//go:embed *.yaml
var FS embed.FS
