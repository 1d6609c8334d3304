package sandbox

import "testing"

func TestRelocationChangesOnlyTheWorkspacesPath(t *testing.T) {
	deep := relocation{from: "/srv/app", to: "/stage", except: []string{"/srv/app/.tenon"}}
	shallow := relocation{from: "/app", to: "/stage"}
	for _, c := range []struct {
		r                relocation
		file, text, want string
	}{
		{deep, "a.pth", "/srv/app/lib\n/srv/app", "/stage/lib\n/stage"},
		{deep, "a.json", `{"url": "file:///srv/app"}`, `{"url": "file:///stage"}`},
		{deep, "flags", "cc -I/srv/app/include a:/srv/app/b", "cc -I/stage/include a:/stage/b"},
		{deep, "other", "/srv/app2 /srv/app.old /mnt/srv/app ./srv/app /srv/app/.tenon/x", ""},
		{deep, "binary", "\x00/srv/app", ""},
		{shallow, "router.js", `get("/app/page")`, ""},
		{shallow, "bin/pytest", "#!/app/.venv/bin/python", "#!/stage/.venv/bin/python"},
		{shallow, "__editable___a_finder.py", "{'a': '/app/a'}", "{'a': '/stage/a'}"},
	} {
		if c.want == "" {
			c.want = c.text
		}
		if got := string(c.r.File(c.r.from+"/dep/"+c.file, []byte(c.text))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
	for text, want := range map[string]string{
		"../lib": "../lib", "/srv/app/lib": "/stage/lib", "../../app/lib": "/stage/lib", "../../other": "/srv/other", "/srv/app2": "/srv/app2",
	} {
		if got := deep.Link("/srv/app/dep/link", text); got != want {
			t.Errorf("a link to %s: got %q, want %q", text, got, want)
		}
	}
}
