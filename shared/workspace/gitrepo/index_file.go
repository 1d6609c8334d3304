package gitrepo

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxIndexBytes bounds an index that is read without git.
const maxIndexBytes = 256 << 20

// ReadIndex is [Repo.Index], but starts no process if the index is of the plain kind that git writes by default.
func (r Repo) ReadIndex(ctx context.Context, prefix string, config Config) (Index, error) {
	if index, plain := r.plainIndex(prefix, config); plain {
		return index, nil
	}
	return r.Index(ctx, prefix)
}

func (r Repo) plainIndex(prefix string, config Config) (index Index, plain bool) {
	file, err := os.OpenFile(filepath.Join(r.GitDir, "index"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Index{}, false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndexBytes {
		return Index{}, false
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return Index{}, false
	}
	index.Written = info.ModTime()
	index.Entries, plain = decodeIndex(data, prefix, config)
	return index, plain
}

// The parts of an index file, as gitformat-index(5) describes it.
const (
	indexHeaderBytes     = 12
	entryStatBytes       = 40
	extensionHeaderBytes = 8
	longName             = 0xfff
)

// decodeIndex returns the entries below prefix. It leaves to git whatever git would not list just as it is stored:
// an index that is damaged, compressed, split or sparse, or that has a file outside a sparse checkout.
func decodeIndex(data []byte, prefix string, config Config) (entries []Entry, plain bool) {
	sum := config.newHash()
	end := len(data) - sum.Size()
	if end < indexHeaderBytes {
		return nil, false
	}
	sum.Write(data[:end])
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if string(data[:4]) != "DIRC" || version != 2 && version != 3 || !bytes.Equal(sum.Sum(nil), data[end:]) {
		return nil, false
	}
	rest := data[indexHeaderBytes:end]
	if prefix == "" && count > 0 {
		entries = make([]Entry, 0, min(int(count), len(rest)/entryStatBytes))
	}
	for range count {
		entry, size := decodeEntry(rest, sum.Size())
		if size == 0 || entry.Flags&^knownFlags != 0 || entry.Flags&FlagSkipWorktree != 0 {
			return nil, false
		}
		rest = rest[size:]
		var below bool
		if entry.Path, below = strings.CutPrefix(entry.Path, prefix); below {
			entries = append(entries, entry)
		}
	}
	return entries, onlyOptional(rest)
}

// decodeEntry returns the entry at the start of data and the bytes that it takes, which are 0 if it is malformed.
func decodeEntry(data []byte, idBytes int) (entry Entry, size int) {
	order := binary.BigEndian
	size = entryStatBytes + idBytes + 2
	if len(data) < size+2 {
		return Entry{}, 0
	}
	flags := Flags(order.Uint16(data[size-2:]))
	if flags&flagExtended != 0 {
		flags |= Flags(order.Uint16(data[size:])) << 16
		size += 2
	}
	length := bytes.IndexByte(data[size:], 0)
	padded := (size + length + 8) &^ 7
	if length <= 0 || min(length, longName) != int(flags&longName) || padded > len(data) {
		return Entry{}, 0
	}
	field := func(n int) uint32 { return order.Uint32(data[4*n:]) }
	var id [64]byte
	return Entry{
		Path: string(data[size : size+length]), ID: string(hex.AppendEncode(id[:0], data[entryStatBytes:][:idBytes])),
		Mode: field(6), Flags: flags &^ (flagExtended | longName),
		Stat: Stat{Ctime: Time{field(0), field(1)}, Mtime: Time{field(2), field(3)}, Inode: field(5), Size: field(9)},
	}, padded
}

// onlyOptional reports whether a reader may pass over all these extensions. The name of such a one starts with a capital.
func onlyOptional(extensions []byte) bool {
	for len(extensions) >= extensionHeaderBytes {
		size := extensionHeaderBytes + int64(binary.BigEndian.Uint32(extensions[4:]))
		if extensions[0] < 'A' || extensions[0] > 'Z' || size > int64(len(extensions)) {
			return false
		}
		extensions = extensions[size:]
	}
	return len(extensions) == 0
}
