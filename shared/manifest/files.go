package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type file struct {
	name string
	data []byte
	// found is set when the file was not named, but lies in a folder that was.
	found bool
}

// gather reads every file before any is parsed, so that too much input is
// refused at once. A file that is reached twice is read once.
func (r *reader) gather(stdin io.Reader, paths []string) []file {
	var files []file
	seen := map[string]bool{}
	for _, path := range paths {
		for _, f := range r.expand(path) {
			id := identity(f.name)
			if seen[id] {
				continue
			}
			seen[id] = true
			var err error
			if f.name == "-" {
				f.name = "stdin"
				f.data, err = r.take(stdin)
			} else {
				f.data, err = r.open(f.name)
			}
			if err != nil {
				r.unreadable(f.name, err)
			} else if !r.spend(f.name, len(f.data)) {
				return nil
			} else {
				files = append(files, f)
			}
		}
	}
	return files
}

// expand lists the files that a path stands for, leaving out hidden ones.
func (r *reader) expand(path string) []file {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []file{{name: path}}
	}
	var files []file
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		full := filepath.Join(path, name)
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, file{name: full, found: true})
		case entry.Type() == fs.ModeSymlink && isFolder(full):
			r.report.Warn(Problem{File: full, Message: "skipped: a link to a folder is followed only when it is named itself"})
		}
		return nil
	})
	if err != nil {
		r.unreadable(path, fmt.Errorf("list the folder: %v", err)) //nolint:errorlint // The inner path must stay in the message.
	} else if len(files) == 0 {
		r.unreadable(path, errors.New("the folder holds no .yaml, .yml or .json file"))
	}
	return files
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// identity is the same for every path to one file.
func identity(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (r *reader) open(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return r.take(f)
}

// take reads just enough for spend to tell that the limit has been passed.
func (r *reader) take(from io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(from, int64(MaxBytes-r.bytes)+1))
}

func (r *reader) spend(name string, size int) bool {
	r.bytes += size
	if r.bytes > MaxBytes {
		r.unreadable(name, fmt.Errorf("the manifests come to more than %d MB", MaxBytes>>20))
	}
	return r.bytes <= MaxBytes
}

func (r *reader) unreadable(name string, err error) {
	r.partial = true
	r.report.Fail(Problem{File: name, Message: cause(err).Error()})
}

// cause drops the operation and the path, which the message has already.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
