package topology

import (
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// An account that imports any of the JetStream API must import this too. Otherwise the server gives it a catch-all
// that answers first, with "JetStream not enabled".
const jetStreamInfo = "$JS.API.INFO"

type account struct {
	name, key        string
	jetStream        bool
	exports, imports []string
}

func core(key string) account {
	a := account{name: "CORE", key: key, jetStream: true}
	for _, subject := range []string{
		"tenon.cmd.>", "tenon.intake.>", "tenon.bus.answer.*", "tenon.svc.>", ProbeSubject, "$JS.ACK.>",
	} {
		a.exports = append(a.exports, fmt.Sprintf("{service: %q}", subject))
	}
	a.exports = append(a.exports,
		`{service: "$JS.API.>", response_type: stream}`, // one pull has many replies
		`{stream: "tenon.receipt.>"}`, `{stream: "tenon.events.>"}`)
	return a
}

// service may pull from and acknowledge its own queue, and speak to the ledger under its own name.
func service(p work.Principal, key string) account {
	name := string(p)
	queue := protocol.StreamBus + "." + name
	return account{name: "service_" + name, key: key, imports: append(
		same(jetStreamInfo, "$JS.API.CONSUMER.MSG.NEXT."+queue, "$JS.API.CONSUMER.INFO."+queue, "$JS.ACK."+queue+".>"),
		call("tenon.answer", "tenon.bus.answer."+name),
		call("tenon.svc.>", "tenon.svc."+name+".>"),
		hear("tenon.receipt.>", "tenon.receipt."+name+".>"),
	)}
}

func actor(name, key string) account {
	a := account{name: "actor_" + name, key: key, imports: []string{
		call(protocol.RequestPrefix+">", "tenon.cmd."+name+".>"),
		call(protocol.PublishPrefix+">", "tenon.intake."+name+".>"),
	}}
	if name == protocol.Operator {
		a.imports = append(a.imports, inspection()...)
	}
	return a
}

// inspection lets the operator read every stream, and consume those that are not work queues. It has no way to
// delete, purge or reconfigure a stream, or to take a service's work.
func inspection() []string {
	imports := same(jetStreamInfo, "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*",
		"$JS.API.STREAM.MSG.GET.*", "$JS.API.CONSUMER.NAMES.*", "$JS.API.CONSUMER.LIST.*", "$JS.API.CONSUMER.INFO.*.*")
	for _, stream := range []string{protocol.StreamLedger, protocol.StreamBlobs, protocol.StreamEvents} {
		imports = append(imports, same(
			"$JS.API.DIRECT.GET."+stream, "$JS.API.DIRECT.GET."+stream+".>",
			"$JS.API.CONSUMER.CREATE."+stream, "$JS.API.CONSUMER.CREATE."+stream+".>",
			"$JS.API.CONSUMER.DURABLE.CREATE."+stream+".*", "$JS.API.CONSUMER.DELETE."+stream+".*",
			"$JS.API.CONSUMER.MSG.NEXT."+stream+".*", "$JS.ACK."+stream+".>")...)
	}
	return append(imports, hear(protocol.EventsPrefix+">", protocol.EventsPrefix+">"))
}

// call sends what an account publishes on local to inCore, and brings the replies back.
func call(local, inCore string) string { return importOf("service", local, inCore) }

// hear shows on local what is published on inCore.
func hear(local, inCore string) string { return importOf("stream", local, inCore) }

func same(subjects ...string) []string {
	imports := make([]string, len(subjects))
	for i, subject := range subjects {
		imports[i] = call(subject, subject)
	}
	return imports
}

func importOf(kind, local, inCore string) string {
	if local == inCore {
		return fmt.Sprintf("{%s: {account: CORE, subject: %q}}", kind, inCore)
	}
	return fmt.Sprintf("{%s: {account: CORE, subject: %q}, to: %q}", kind, inCore, local)
}

func (a account) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%q: {\n  users: [{nkey: %q}]\n", a.name, a.key)
	if a.jetStream {
		b.WriteString("  jetstream: enabled\n")
	}
	list := func(field string, entries []string) {
		if len(entries) > 0 {
			fmt.Fprintf(&b, "  %s: [\n    %s\n  ]\n", field, strings.Join(entries, "\n    "))
		}
	}
	list("exports", a.exports)
	list("imports", a.imports)
	return b.String() + "}\n"
}
