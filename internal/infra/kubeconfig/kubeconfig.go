// Package kubeconfig finds a kubeconfig as kubectl does.
package kubeconfig

import "k8s.io/client-go/tools/clientcmd"

// Rules take the file at path, or else the usual ones, without moving files or logging.
func Rules(path string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = path, nil, false
	return rules
}
