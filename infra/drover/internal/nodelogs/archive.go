package nodelogs

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// maxUnpacked bounds one node's logs.
const maxUnpacked = 4 << 30

// unpack writes each file as <instance>-<file>. What a node sends decides no
// folder, and makes no link.
func unpack(encoded io.Reader, folder, instance string) (files []string, err error) {
	files = []string{}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, encoded))
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	for archive := tar.NewReader(io.LimitReader(unzipped, maxUnpacked)); err == nil; {
		var header *tar.Header
		header, err = archive.Next()
		if err == nil && header.Typeflag == tar.TypeReg {
			name := instance + "-" + filepath.Base(path.Base(header.Name))
			files = append(files, name)
			err = writeFile(filepath.Join(folder, name), archive)
		}
	}
	if errors.Is(err, io.EOF) && len(files) > 0 {
		return files, nil
	}
	return files, fmt.Errorf("unpack its output: %w", err)
}

func writeFile(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// Archive uploads the nodes' files to the bucket, and returns the object's address.
func (g *Gatherer) Archive(ctx context.Context, nodes []Node) (string, error) {
	scratch, err := os.CreateTemp("", "drover-logs-")
	if err != nil {
		return "", err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	zipped := gzip.NewWriter(scratch)
	archive := tar.NewWriter(zipped)
	for _, node := range nodes {
		for _, name := range node.Files {
			err = errors.Join(err, addFile(archive, filepath.Join(g.folder, name)))
		}
	}
	err = errors.Join(err, archive.Close(), zipped.Close())
	if _, seekErr := scratch.Seek(0, io.SeekStart); errors.Join(err, seekErr) != nil {
		return "", fmt.Errorf("make the archive: %w", errors.Join(err, seekErr))
	}
	key := g.env.Cluster() + "/" + g.env.Cluster() + "-logs-ng.tar.gz"
	if _, err := g.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: &g.bucket, Key: &key, Body: scratch}); err != nil {
		return "", fmt.Errorf("upload the archive: %w", err)
	}
	return "s3://" + g.bucket + "/" + key, nil
}

func addFile(archive *tar.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: info.Name(), Mode: 0o600, Size: info.Size(), ModTime: info.ModTime()})
	}
	if err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}
