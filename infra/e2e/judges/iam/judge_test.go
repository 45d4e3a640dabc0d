//go:build e2e

// Package iam_test puts the policies in the synthesized template before two judges
// that drover's authors did not write: AWS's Service Authorization Reference, and an
// IAM evaluator that is asked again what the sandbox was asked.
package iam_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
)

// The sandbox's account, for which the template's pseudo parameters are filled in.
const (
	partition = "aws"
	region    = "us-east-1"
	account   = "111122223333"
)

// ask has one function of judge.cjs answer each question.
func ask[Answer, Question any](b *bed.Bed, function string, questions []Question) []Answer {
	b.T.Helper()
	if len(questions) == 0 {
		return nil
	}
	// Both judges take an SSM ARN without an account for malformed, although that is
	// how AWS names its public parameters and documents. So these get an account of
	// their own, in policies and requests alike.
	input := bytes.ReplaceAll(bed.Get(json.Marshal(questions))(b), []byte(publicSSM), []byte(publicSSMStandIn))

	cmd := exec.Command("node", "testdata/judge.cjs", function)
	cmd.Env = []string{"NODE_PATH=" + bed.Tool("iam/node_modules")}
	cmd.Stdin = bytes.NewReader(input)
	output := strings.ReplaceAll(b.Run(cmd), publicSSMStandIn, publicSSM)

	var answers []Answer
	b.Must(json.Unmarshal([]byte(output), &answers))
	if len(answers) != len(questions) {
		b.T.Fatalf("got %d answers to %d questions", len(answers), len(questions))
	}
	return answers
}

const (
	publicSSM        = "arn:" + partition + ":ssm:" + region + "::"
	publicSSMStandIn = "arn:" + partition + ":ssm:" + region + ":000000000000:"
)
