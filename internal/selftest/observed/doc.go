// Package observed holds why and watch to what run finds on a real control plane, and to a busy cluster in virtual time.
package observed
