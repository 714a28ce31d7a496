// Package images tests the shipped images: each runs in a container as its manifest says, against envtest.
package images
