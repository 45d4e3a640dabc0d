package stack

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
)

// Lambda runs as a user who does not own the files that it unpacks.
const (
	executable fs.FileMode = 0o755
	readable   fs.FileMode = 0o644
)

// addAsset writes a file at path, in a folder of its own, and ships it with the
// given mode whatever the umask. The file is at the root of the archive, which
// so holds no folder whose mode could matter.
func (b *builder) addAsset(id *string, path string, content []byte, mode fs.FileMode) (awss3assets.Asset, error) {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, content, mode); err != nil {
		return nil, err
	}
	// The umask applies when a file is created, but not to Chmod.
	if err := os.Chmod(path, mode); err != nil {
		return nil, err
	}
	// CDK's own hash leaves the mode out, and it never uploads a hash twice. So it
	// would reuse an earlier archive that holds the same file with another mode.
	hash := fmt.Sprintf("%s %o %x", filepath.Base(path), mode, sha256.Sum256(content))
	return awss3assets.NewAsset(b.root, id, &awss3assets.AssetProps{Path: &folder, AssetHash: &hash}), nil
}
