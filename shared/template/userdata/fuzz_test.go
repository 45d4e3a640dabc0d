package userdata_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/template/userdata"
	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

// FuzzMIMEMerge holds that accepted user data gives a readable document, with
// all of the user's parts and then drover's, whole.
func FuzzMIMEMerge(f *testing.F) {
	for _, seed := range []string{
		"#!/bin/sh\n--//\n", "#cloud-config\na: é", bareConfig,
		document("b", "Content-Type: "+nodeConfig+"\n\n"+bareConfig, "Content-Transfer-Encoding: base64\n\nYQ==", "\n--//--"),
		strings.ReplaceAll(document("//", "A: b\n c\nContent-Type: text/plain\n\nx\n"), "\n", "\r\n"),
	} {
		f.Add(seed)
	}
	alone := parts(f, render(f, input(family.AL2023, "")).Text)[0]
	f.Fuzz(func(t *testing.T, own string) {
		result, err := userdata.Render(input(family.AL2023, own))
		if err != nil {
			return
		}
		got := parts(t, result.Text)
		equal(t, got[len(got)-1], alone)
		if own = strings.TrimPrefix(own, "\uFEFF"); !mimedoc.Starts(own) {
			if strings.TrimSpace(own) != "" {
				equal(t, got[:len(got)-1], []part{{got[0].Type, strings.ReplaceAll(own, "\r\n", "\n")}})
			}
			return
		}
		theirs, _ := mimedoc.Parse(own)
		equal(t, len(got)-1, len(theirs))
		for i, p := range theirs {
			equal(t, got[i].Type, p.Header.Get("Content-Type"))
			if p.Encoding() == "" {
				equal(t, got[i].Content, p.Body)
			}
		}
	})
}

// FuzzTOMLMerge holds that accepted user data keeps every value that drover
// does not own, with its type.
func FuzzTOMLMerge(f *testing.F) {
	for _, seed := range []string{
		"[settings.kubernetes]\nmax-pods = 1\n'a.b' = [1, 'x', {c = 2.0}]\n[settings.kubernetes.node-labels]\na = 'b'",
		"a = 2026-01-02T03:04:05+01:00\nb = 03:04:05.5\nc = nan\n\"\" = \"\"\"\n\\u001b'\"\"\"\n[[d]]\n[[d.e]]\nf = {}\n[g]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, own string) {
		result, err := userdata.Render(input(family.Bottlerocket, own))
		if err != nil {
			return
		}
		got, want := table(t, result.Text), table(t, strings.TrimPrefix(own, "\uFEFF"))
		equal(t, table(t, result.Text, "settings", "kubernetes")["cluster-name"], any("prod"))
		if diff := cmp.Diff(notDrovers(want), notDrovers(got), cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("(-want +got)\n%s", diff)
		}
	})
}

func notDrovers(document map[string]any) map[string]any {
	if document == nil {
		document = map[string]any{}
	}
	descend := func(parent map[string]any, key string) map[string]any {
		if parent[key] == nil {
			parent[key] = map[string]any{}
		}
		return parent[key].(map[string]any)
	}
	kubernetes := descend(descend(document, "settings"), "kubernetes")
	for _, key := range []string{"api-server", "cluster-certificate", "cluster-name", "cluster-dns-ip", "max-pods", "node-taints"} {
		delete(kubernetes, key)
	}
	for _, key := range []string{"drover/group", "drover/nodeclass", "drover/capacity-type"} {
		delete(descend(kubernetes, "node-labels"), key)
	}
	return document
}
