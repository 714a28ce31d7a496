package refusal

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"

	"github.com/evictcheck/evictcheck/internal/infra/apiretry"
	"github.com/evictcheck/evictcheck/internal/infra/mark"
)

// InstallWebhook installs the rule as a webhook that this process serves on
// loopback. It is for an API server on this machine that is too old for
// InstallPolicy. The user called harness is exempt.
func InstallWebhook(ctx context.Context, client kubernetes.Interface, runID, harness string) (*Rule, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: reviewer{harness}, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // It ends with Close.

	webhooks := client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err = webhooks.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: ruleName(runID), Labels: map[string]string{mark.RunLabel: runID}},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    "refuse-deletes.evictcheck.io",
			ClientConfig:            admissionv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String()), CABundle: certificate},
			Rules:                   []admissionv1.RuleWithOperations{operations()},
			NamespaceSelector:       selector(runID),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("installing the webhook that refuses deletes: %w", err), server.Close())
	}
	return &Rule{remove: func(ctx context.Context) error {
		err := apiretry.Delete(ctx, func() error { return webhooks.Delete(ctx, ruleName(runID), metav1.DeleteOptions{}) })
		return errors.Join(err, server.Close())
	}}, nil
}

type reviewer struct{ harness string }

func (r reviewer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var review reviewv1.AdmissionReview
	if err := json.NewDecoder(req.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	request := review.Request
	response := &reviewv1.AdmissionResponse{UID: request.UID, Allowed: request.UserInfo.Username == r.harness}
	if request.Operation == reviewv1.Create && request.SubResource == "" {
		response.Allowed = request.Name != probeName
	}
	if !response.Allowed {
		response.Result = &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reviewv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // The API server reports a broken reply.
}
