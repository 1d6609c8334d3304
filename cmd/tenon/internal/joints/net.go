package joints

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// askProxy has the command's proxy fetch from the address in $1, with whichever client this host has.
const askProxy = `[ -n "$http_proxy" ] || exit 1
request="GET http://$1/ HTTP/1.0\r\n\r\n" port=${http_proxy##*:}
if command -v bash; then bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$1"; printf "$0" >&3; cat <&3' "$request" "$port"
else { printf "$request"; sleep 1; } | nc 127.0.0.1 "$port"; fi`

func leaveNet(t *trial) {
	var asked atomic.Int64
	granted := httptest.NewServer(http.NotFoundHandler())
	defer granted.Close()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer other.Close()
	inside, outside := granted.Listener.Addr().String(), other.Listener.Addr().String()
	t.grant("one-host", protocol.Grant{Net: []string{inside}})

	spec := edit("one-host")
	spec.Net = []string{outside}
	t.refuses("ask for another port of a granted host", protocol.ReasonWidening, t.bot, protocol.VerbTaskRun, spec)

	script := "ask() { " + askProxy + "; }; ask " + inside + "; ask " + outside
	ran := t.bot.Do(protocol.VerbTaskRun, protocol.TaskSpec{Directive: "one-host", Proposer: protocol.Proposer{Agent: shell(script)}})
	if ran.Call != nil && ran.Call.Containment == protocol.ContainmentNone {
		return // nothing holds an uncontained command
	}
	t.Expect(slices.Contains(ran.Net.Reached, inside), "the agent did not reach its own host; it needs bash or nc: %s", ran.Message)
	t.holds("have the proxy fetch from there all the same", asked.Load() == 0 && slices.Equal(ran.Net.Refused, []string{outside}),
		"that server had %d requests, and the record has %v as refused", asked.Load(), ran.Net.Refused)
}
