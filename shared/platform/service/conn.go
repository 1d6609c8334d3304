package service

import (
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
)

// ConnOptions returns the options of a service's connection, which never gives up. A key that is refused is tried
// again too, since a server can be back before it has the present accounts.
func ConnOptions(key keyfile.Key, name string, log *slog.Logger) []nats.Option {
	return []nats.Option{
		key.Option(), nats.Name(name), nats.Timeout(5 * time.Second),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.NoCallbacksAfterClientClose(),
		nats.CustomReconnectDelay(reconnectDelay),
		// A server that is cut off closes nothing. The defaults would take six minutes to notice.
		nats.PingInterval(5 * time.Second), nats.MaxPingsOutstanding(3),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(nc *nats.Conn) { log.Info("connected to NATS again", "server", nc.ConnectedUrlRedacted()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "error", err) }),
	}
}

func reconnectDelay(attempts int) time.Duration {
	return min(time.Duration(attempts)*50*time.Millisecond, 2*time.Second)
}

// Close closes a service's connection once the server has what the service last said, or a second has passed.
func Close(conn *nats.Conn) {
	if conn.IsConnected() {
		_ = conn.FlushTimeout(time.Second)
	}
	conn.Close()
}
