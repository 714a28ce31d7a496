package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// deployDir is relative to the repository's root.
	deployDir        = "reference/deploy"
	accountNamespace = "kube-system"
	accountName      = "evictcheck-controller"
	accountUser      = "system:serviceaccount:" + accountNamespace + ":" + accountName
)

// apply applies a file of manifests on the server, which refuses unknown fields.
func apply(ctx context.Context, admin *rest.Config, path string, options ...client.ApplyOption) error {
	api, err := client.New(admin, client.Options{Log: logr.FromSlogHandler(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	options = append(options, client.FieldOwner("scale"))
	for documents := yaml.NewYAMLToJSONDecoder(file); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = api.Apply(ctx, client.ApplyConfigurationFromUnstructured(&object), options...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
}

func installRBAC(ctx context.Context, admin *rest.Config) error {
	return apply(ctx, admin, filepath.Join(deployDir, "rbac.yaml"))
}

// deployed is for --controller-cmd. It uses the KUBECONFIG that it is given to install
// the shipped RBAC, and becomes the program, with the service account's token in its place.
func deployed(ctx context.Context, command []string) error {
	given := os.Getenv("KUBECONFIG")
	if len(command) == 0 || given == "" {
		return errors.New(`usage: evictcheck run --controller-cmd "scale deployed PROGRAM [ARG ...]"`)
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	admin, err := clientcmd.BuildConfigFromFlags("", given)
	if err != nil {
		return err
	}
	admin.QPS = -1
	if err := installRBAC(ctx, admin); err != nil {
		return err
	}
	if slices.Contains(command, "--devices") {
		if err := apply(ctx, admin, filepath.Join(deployDir, "rbac-devices.yaml")); err != nil {
			return err
		}
	}
	api, err := kubernetes.NewForConfig(admin)
	if err != nil {
		return err
	}
	token, err := api.CoreV1().ServiceAccounts(accountNamespace).CreateToken(ctx, accountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	// Beside the given file, it goes when the target does.
	limited := given + ".limited"
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"target": {Server: admin.Host, CertificateAuthorityData: admin.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{accountName: {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"target": {Cluster: "target", AuthInfo: accountName}},
		CurrentContext: "target",
	}, limited)
	if err := errors.Join(err, os.Setenv("KUBECONFIG", limited)); err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}
