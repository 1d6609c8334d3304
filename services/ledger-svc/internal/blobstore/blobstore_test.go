package blobstore_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/natstest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func server(t *testing.T) jetstream.JetStream {
	t.Parallel()
	js, err := jetstream.New(natstest.Start(t).Env(t, "ledger-svc").Conn)
	check(t, err)
	return js
}

func open(t *testing.T, js jetstream.JetStream) *blobstore.Store {
	s, err := blobstore.Open(t.Context(), js.Conn(), 1)
	check(t, err)
	return s
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestWhatWasPutIsReadAndListed(t *testing.T) {
	js := server(t)
	writer, reader := open(t, js), open(t, js)
	var put []protocol.Hash
	for _, size := range []int{0, 1, protocol.BlobChunk, protocol.BlobChunk + 1, 2 * protocol.BlobChunk} {
		blob := noise(size)
		h, err := writer.Put(t.Context(), blob)
		check(t, err)
		put = append(put, h)
		if got, err := reader.Get(t.Context(), h); err != nil || !bytes.Equal(got, blob) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
		for offset := min(1, size); ; {
			got, err := reader.Read(t.Context(), h, int64(offset))
			if err != nil || got.Size != int64(size) || !bytes.HasPrefix(blob[offset:], got.Data) || (len(got.Data) == 0) != (offset == size) {
				t.Fatalf("at %d of %d bytes, read %d of %d: %v", offset, size, len(got.Data), got.Size, err)
			}
			if offset == size {
				break
			}
			offset += len(got.Data)
		}
	}
	if page, err := reader.List(t.Context(), 0); err != nil || page.More != 0 || !slices.Equal(page.Blobs, put) {
		t.Errorf("listed %v: %v", page, err)
	}
	for _, h := range []protocol.Hash{protocol.HashOf([]byte("other")), "sha256:*", ""} {
		if _, err := reader.Get(t.Context(), h); !errors.Is(err, blobstore.ErrNotFound) {
			t.Errorf("%q: %v", h, err)
		}
	}
	if _, err := writer.Put(t.Context(), make([]byte, bus.MaxBlob+1)); !errors.Is(err, blobstore.ErrInvalid) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestABlobIsWrittenOnce(t *testing.T) {
	js := server(t)
	blob := noise(protocol.BlobChunk + 1)
	var writers sync.WaitGroup
	for range 4 {
		s := open(t, js)
		writers.Go(func() {
			if _, err := s.Put(t.Context(), blob); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if _, err := js.Publish(t.Context(), "tenon.blob.whole."+protocol.HashOf(blob).Hex(), []byte("other")); err == nil {
		t.Error("the blob was overwritten")
	}
	stream, err := js.Stream(t.Context(), protocol.StreamBlobs)
	check(t, err)
	if n := stream.CachedInfo().State.LastSeq; n != 3 {
		t.Errorf("%d messages were stored for two parts and their list", n)
	}
}

func TestABlobIsVisibleOnlyWhenWhole(t *testing.T) {
	s := open(t, server(t))
	blob := noise(2 * protocol.BlobChunk)
	first, second := blob[:protocol.BlobChunk], blob[protocol.BlobChunk:]
	whole := bus.Parts{Hash: protocol.HashOf(blob), Size: int64(len(blob))}
	refused := func(why string, parts ...protocol.Hash) {
		whole.Parts = parts
		joinErr := s.Join(t.Context(), whole)
		if has, err := s.Has(t.Context(), whole.Hash); joinErr == nil || has || err != nil {
			t.Errorf("%s: joined with %v, has %v, %v", why, joinErr, has, err)
		}
	}
	a, err := s.PutPart(t.Context(), first)
	check(t, err)
	refused("a part is not stored", a, protocol.HashOf(second))
	b, err := s.PutPart(t.Context(), second)
	check(t, err)
	refused("the parts are out of order", b, a)
	refused("a part is left out", a)

	whole.Parts = []protocol.Hash{a, b}
	check(t, s.Join(t.Context(), whole))
	if has, err := s.Has(t.Context(), whole.Hash); !has {
		t.Errorf("the joined blob is not there: %v", err)
	}
}

func TestDamageIsNeverReturned(t *testing.T) {
	js := server(t)
	s := open(t, js)
	small, large := noise(10), noise(protocol.BlobChunk+1)
	for _, subject := range []string{"whole." + protocol.HashOf(small).Hex(), "part." + protocol.HashOf(large[protocol.BlobChunk:]).Hex()} {
		_, err := js.Publish(t.Context(), "tenon.blob."+subject, []byte("x"))
		check(t, err)
	}
	for _, blob := range [][]byte{small, large} {
		h, err := s.Put(t.Context(), blob)
		check(t, err)
		_, getErr := s.Get(t.Context(), h)
		_, readErr := s.Read(t.Context(), h, int64(len(blob)-1))
		if !errors.Is(getErr, blobstore.ErrDamaged) || !errors.Is(readErr, blobstore.ErrDamaged) {
			t.Errorf("%d bytes: %v, %v", len(blob), getErr, readErr)
		}
	}
}
