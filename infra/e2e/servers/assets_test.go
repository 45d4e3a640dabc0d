//go:build e2e

package servers_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/nodedrover/drover/functions"
	"github.com/nodedrover/drover/infra/e2e/internal/bed"
)

// checkUploadedModes reads the archives that cdk put in its bucket, as Lambda would get them.
func checkUploadedModes(b *bed.Bed, endpoint string) {
	b.T.Helper()
	ctx := b.T.Context()
	client := s3.NewFromConfig(b.AWS, func(o *s3.Options) {
		o.BaseEndpoint = &endpoint
		o.UsePathStyle = true
	})
	bucket := "cdk-hnb659fds-assets-" + bed.Account + "-" + bed.Region

	got := map[string]int{}
	for _, object := range bed.Get(client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &bucket}))(b).Contents {
		if !strings.HasSuffix(*object.Key, ".zip") {
			continue
		}
		body := bed.Get(client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: object.Key}))(b).Body
		content := bed.Get(io.ReadAll(body))(b)
		b.Must(body.Close())
		for _, file := range bed.Get(zip.NewReader(bytes.NewReader(content), int64(len(content))))(b).File {
			got[fmt.Sprintf("%s %o", file.Name, file.Mode().Perm())]++
		}
	}
	want := map[string]int{"bootstrap 755": len(functions.All()), "drover.json 644": 1}
	if !maps.Equal(got, want) {
		b.T.Errorf("the uploaded archives hold %v, want %v", got, want)
	}
}
