//go:build e2e

package bed

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
)

// The users that the audit log counts. User holds only drover's ClusterRole.
const (
	User = "drover"
	Peer = "peer"
)

// Kube is a real control plane, with an administrator's clients.
type Kube struct {
	URL, CA, Kubeconfig string
	Core                corev1.CoreV1Interface
	Apps                appsv1.AppsV1Interface
	Policy              policyv1.PolicyV1Interface

	bed      *Bed
	kubelets kubelets
}

type certificate struct{ cert, key []byte }

func newCertificate(b *Bed) certificate {
	key := Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(b)
	template := &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	return certificate{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Get(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(b)}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: Get(x509.MarshalECPrivateKey(key))(b)}),
	}
}

// File writes a file in the bed's folder, and returns its path.
func (b *Bed) File(name, content string) string {
	path := filepath.Join(b.Dir, name)
	b.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	b.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

const kubeconfigForm = `apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: c, user: {token: admin}}]
`

// StartKube starts etcd, the API server, the controller manager, the scheduler and
// a stand-in for the kubelets, and has `drover rbac` apply the ClusterRole.
func (b *Bed) StartKube() *Kube {
	c, etcd, api := newCertificate(b), "http://"+address(), address()
	k := &Kube{bed: b, URL: "https://" + api, CA: base64.StdEncoding.EncodeToString(c.cert)}
	k.kubelets.images = map[string]string{}
	k.kubelets.broken = map[string][]string{}
	k.Kubeconfig = b.File("kubeconfig", fmt.Sprintf(kubeconfigForm, k.URL, k.CA))
	start := func(name string, args ...string) {
		Get(b.Start(name, exec.Command(Tool("kube/bin/"+name), args...)))(b)
	}
	start("etcd", "--data-dir="+filepath.Join(b.Dir, "etcd"), "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+address())
	key := b.File("key.pem", string(c.key))
	start("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strings.TrimPrefix(api, "127.0.0.1:"),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--tls-cert-file="+b.File("cert.pem", string(c.cert)), "--tls-private-key-file="+key,
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer="+k.URL,
		"--authorization-mode=RBAC", "--token-auth-file="+b.File("tokens.csv", "admin,admin,1,system:masters\n"+Peer+","+Peer+",2,peers\n"),
		"--authentication-token-webhook-version=v1", "--authentication-token-webhook-config-file="+b.File("webhook", fmt.Sprintf(kubeconfigForm, b.URL+"/bed/token", "")),
		"--audit-log-path="+filepath.Join(b.Dir, "audit.jsonl"), "--audit-policy-file="+b.File("audit.yaml",
			fmt.Sprintf("apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: Metadata, users: [%s, %s]}]\n", User, Peer)))
	config := &rest.Config{Host: k.URL, BearerToken: "admin", QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: c.cert}}
	config.ContentType = "application/vnd.kubernetes.protobuf"
	b.awaitHTTP(Get(rest.HTTPClientFor(config))(b), k.URL+"/readyz")
	common := []string{"--kubeconfig=" + k.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	start("kube-controller-manager", append(common, "--controllers=disruption,deployment,replicaset")...)
	// The scheduler retries pending pods just before it forgets a deleted Node. A pod that
	// loses that race waits for this limit, which is five minutes by default.
	start("kube-scheduler", append(common, "--pod-max-in-unschedulable-pods-duration=10s")...)
	k.Core, k.Apps, k.Policy = corev1.NewForConfigOrDie(config), appsv1.NewForConfigOrDie(config), policyv1.NewForConfigOrDie(config)
	b.Kube = k
	b.Run(exec.Command(filepath.Join(Get(Binaries())(b), "drover"), "rbac", "--apply", "--kubeconfig", k.Kubeconfig))
	b.Every(0, k.runPods)
	return k
}

// Kubectl runs the real one as the administrator, with text on its standard input.
func (k *Kube) Kubectl(stdin string, args ...string) string {
	k.bed.T.Helper()
	cmd := exec.Command(Tool("kube/bin/kubectl"), append(args, "--kubeconfig="+k.Kubeconfig, "--cache-dir="+filepath.Join(k.bed.Dir, "kubectl"))...)
	cmd.Stdin = strings.NewReader(stdin)
	return k.bed.Run(cmd)
}

// Requests counts a user's requests so far whose entry in the audit log has all of the texts.
func (k *Kube) Requests(user string, texts ...string) (n int) {
	for line := range bytes.Lines(Get(os.ReadFile(filepath.Join(k.bed.Dir, "audit.jsonl")))(k.bed)) {
		lacks := func(text string) bool { return !bytes.Contains(line, []byte(text)) }
		if !lacks(`"user":{"username":"`+user+`"`) && !slices.ContainsFunc(texts, lacks) {
			n++
		}
	}
	return n
}
