package redact

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestBytes(t *testing.T) {
	secrets := map[string]string{"A": "abcdef", "LONG": "abcdefgh", "NEXT": "efghij", "SHORT": "1", "EMPTY": "", "PEM": "li<ne\n\"two\n"}
	for in, want := range map[string]string{
		"1 abcde":          "1 abcde",
		"x abcdef y":       "x [redacted A] y",
		"abcdefabcdef":     "[redacted A][redacted A]",
		"abcdefgh":         "[redacted LONG]",
		"abcdefghij.":      "[redacted LONG].",
		"li<ne\n\"two":     "[redacted PEM]",
		`"li<ne\n\"two\n"`: `"[redacted PEM]\n"`,
	} {
		if got := string(Bytes([]byte(in), secrets)); got != want {
			t.Errorf("Bytes(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestHowWritesAreSplitMakesNoDifference(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	text := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = "xy"[rng.IntN(2)]
		}
		return b
	}
	for range 2000 {
		secrets := map[string]string{"A": string(text(6)), "B": string(text(6 + rng.IntN(3)))}
		in := text(200)
		var out bytes.Buffer
		w := NewWriter(&out, secrets)
		for rest := bytes.NewBuffer(in); rest.Len() > 0; {
			_, _ = w.Write(rest.Next(rng.IntN(9)))
		}
		err, got := w.Close(), out.String()
		if err != nil || got != string(Bytes(in, secrets)) || strings.Contains(got, secrets["A"]) || strings.Contains(got, secrets["B"]) {
			t.Fatalf("%q with %v became %q, %v", in, secrets, got, err)
		}
	}
}

func TestOnlyAPossibleSecretIsHeldBack(t *testing.T) {
	var out bytes.Buffer
	_, _ = NewWriter(&out, map[string]string{"A": "abcdef"}).Write([]byte("working\nabc"))
	if out.String() != "working\n" {
		t.Errorf("got %q", &out)
	}
}

func TestCapture(t *testing.T) {
	const text = "0123456789abcdefghijklmnopqrstuvwxyz"
	for n := range len(text) {
		for chunk := 1; chunk < 20; chunk++ {
			c := NewCapture(4, 6)
			for rest := bytes.NewBufferString(text[:n]); rest.Len() > 0; {
				_, _ = c.Write(rest.Next(chunk))
			}
			want := text[:n]
			if n > 10 {
				want = fmt.Sprintf("0123\n[%d bytes left out]\n%s", n-10, text[n-6:n])
			}
			if got := string(c.Bytes()); got != want || c.Total() != int64(n) {
				t.Fatalf("%d bytes in chunks of %d: got %q, want %q", n, chunk, got, want)
			}
		}
	}
}
