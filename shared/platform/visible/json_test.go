package visible

import (
	"encoding/json"
	"testing"
)

func TestJSONKeepsTheValueAndHidesNothing(t *testing.T) {
	const text = "é 日本 \u202e \u009b \x7f \U000E0041 \\\u200b"
	line, _ := json.Marshal(text)
	shown := JSON(append(line, '\n'))
	var back string
	if err := json.Unmarshal(shown, &back); err != nil || back != text {
		t.Errorf("%s reads as %q, %v", shown, back, err)
	}
	if want := `"é 日本 \u202e \u009b \u007f \udb40\udc41 \\\u200b"` + "\n"; string(shown) != want {
		t.Errorf("got %s, want %s", shown, want)
	}
}
