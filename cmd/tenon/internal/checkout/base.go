package checkout

import (
	"archive/zip"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/patch"
)

// A checkout's base is its files as they were written, since the workspace may not hold them later. It is one zip
// file, so that no search or build finds them twice, and so that it is replaced in one step. Each file's comment is its
// hash, and one more entry, aboutEntry, says what it is a checkout of.
const (
	ownFolder  = ".tenon-checkout"
	baseFile   = ownFolder + "/base.zip"
	aboutEntry = ownFolder + "/about.json"
)

// about says what a folder is a checkout of.
type about struct {
	Task   protocol.TaskID `json:"task"`
	Change protocol.Hash   `json:"change"`
	// Conflicts has the ids of those that the person was told of.
	Conflicts []string `json:"conflicts"`
}

type base struct {
	about
	archive *zip.ReadCloser
	files   map[string]*zip.File
}

func openBase(dir string) (*base, error) {
	archive, err := zip.OpenReader(filepath.Join(dir, baseFile))
	if err != nil {
		return nil, err
	}
	b := &base{archive: archive, files: map[string]*zip.File{}}
	for _, f := range archive.File {
		b.files[f.Name] = f
	}
	file, err := b.read(aboutEntry)
	if err == nil && file == nil {
		err = fs.ErrNotExist
	}
	if err == nil {
		err = json.Unmarshal(file.Data, &b.about)
	}
	if err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	delete(b.files, aboutEntry)
	return b, nil
}

// entry returns what was at a path, or nil.
func (b *base) entry(name string) *change.Entry {
	f := b.files[name]
	if f == nil {
		return nil
	}
	e := &change.Entry{Type: change.TypeFile, Mode: f.Mode().Perm(), Hash: protocol.Hash(f.Comment), Size: f.FileInfo().Size()}
	if f.Mode()&fs.ModeSymlink != 0 {
		e.Type = change.TypeLink
	}
	return e
}

// read returns the file that was at a path, or nil.
func (b *base) read(name string) (*patch.File, error) {
	return taskdiff.File(b.entry(name), func(protocol.Hash) ([]byte, error) {
		content, err := b.files[name].Open()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return io.ReadAll(io.LimitReader(content, change.MaxFileBytes))
	})
}

type baseWriter struct{ *zip.Writer }

func (w *baseWriter) add(name string, file *patch.File) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Comment: string(protocol.HashOf(file.Data))}
	header.SetMode(file.Mode)
	content, err := w.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = content.Write(file.Data)
	return err
}

// writeBase replaces a checkout's base with the files that fill adds.
func writeBase(root *os.Root, of about, fill func(*baseWriter) error) error {
	const unfinished = baseFile + ".new"
	text, err := json.Marshal(of)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(ownFolder, 0o700); err != nil {
		return err
	}
	f, err := root.Create(unfinished)
	if err != nil {
		return err
	}
	w := &baseWriter{zip.NewWriter(f)}
	w.RegisterCompressor(zip.Deflate, fastCompressor())
	if err := errors.Join(fill(w), w.add(aboutEntry, &patch.File{Mode: 0o600, Data: text}), w.Close(), f.Close()); err != nil {
		return err
	}
	return root.Rename(unfinished, baseFile)
}

// fastCompressor uses one compressor for every file, since making one costs more than most files do.
func fastCompressor() zip.Compressor {
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	return func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, err
	}
}
